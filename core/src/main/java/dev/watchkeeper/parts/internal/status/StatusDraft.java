package dev.watchkeeper.parts.internal.status;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** The status and conditions that a reconcile has set, until they are written as one. Thread-safe. */
public final class StatusDraft {
    private record Setting(
            Conditions.Value status,
            String reason,
            @Nullable String message) {}

    private final Snapshot<?> object;
    private final SecretValues secrets;

    /** An empty setting removes its condition. */
    @GuardedBy("this")
    private final Map<String, Optional<Setting>> conditions = new LinkedHashMap<>();

    @GuardedBy("this")
    private byte @Nullable [] status;

    @GuardedBy("this")
    private boolean observed;

    @GuardedBy("this")
    private boolean dirty;

    StatusDraft(Snapshot<?> object, SecretValues secrets) {
        this.object = object;
        this.secrets = secrets;
    }

    public synchronized void setStatus(byte[] json) {
        status = json;
        dirty = true;
    }

    public synchronized void setCondition(
            String type, Conditions.Value value, String reason, @Nullable String message) {
        conditions.put(type, Optional.of(new Setting(value, reason, message == null ? null : secrets.hideIn(message))));
        dirty = true;
    }

    public synchronized void removeCondition(String type) {
        conditions.put(type, Optional.empty());
        dirty = true;
    }

    /**
     * How the reconcile of this generation has ended. A {@code Ready} that a successful reconciler has set itself
     * stands.
     */
    synchronized void setReady(boolean ready, String reason, String message, boolean failed, boolean stalled) {
        if (failed || !conditions.containsKey("Ready")) {
            setCondition("Ready", ready ? Conditions.Value.TRUE : Conditions.Value.FALSE, reason, message);
        }
        if (stalled) {
            setCondition("Stalled", Conditions.Value.TRUE, reason, message);
        }
        conditions.putIfAbsent("Stalled", Optional.empty());
        conditions.putIfAbsent("Paused", Optional.empty());
        observed = true;
        dirty = true;
    }

    /** What is to be applied. With {@code partial}, the other fields that we hold are to stay. */
    record Update(ObjectNode status, boolean partial) {}

    /**
     * After a write that failed. If the server found it invalid, the user's status goes first, and then the user's
     * conditions.
     */
    synchronized boolean retry(boolean invalid) {
        dirty = true;
        if (invalid && status != null) {
            status = null;
            return !conditions.isEmpty();
        }
        return invalid && observed && conditions.keySet().retainAll(Set.of("Ready", "Stalled", "Paused"));
    }

    synchronized boolean hasConditions() {
        return !conditions.isEmpty();
    }

    synchronized boolean isDirty() {
        return dirty;
    }

    /** @param current the status as the reconcile has read it, or as it has last written it */
    synchronized Update take(JsonNode current, boolean keepsGeneration) {
        dirty = false;
        ObjectNode result = status != null && Json.tree(status) instanceof ObjectNode given ? given : Json.object();
        JsonNode base = result.path("conditions").isEmpty() ? current.path("conditions") : result.get("conditions");
        // A map of that name is the user's own affair.
        if (!base.isObject()) {
            ArrayNode list =
                    result.putArray("conditions").addAll(base.valueStream().toList());
            conditions.forEach((type, setting) -> set(list, type, setting));
            if (list.isEmpty() && base.isEmpty()) {
                result.remove("conditions");
            }
        }
        if (observed) {
            result.put("observedGeneration", object.generation());
        } else if (keepsGeneration && current.has("observedGeneration")) {
            result.set("observedGeneration", current.get("observedGeneration"));
        }
        return new Update(result, status == null);
    }

    private void set(ArrayNode list, String type, Optional<Setting> setting) {
        int at = IntStream.range(0, list.size())
                .filter(i -> list.get(i).path("type").asString("").equals(type))
                .findFirst()
                .orElse(list.size());
        JsonNode old = at < list.size() ? list.remove(at) : MissingNode.getInstance();
        setting.ifPresent(wanted -> {
            var holder = new GenericKubernetesResource();
            holder.setMetadata(
                    new ObjectMetaBuilder().withGeneration(object.generation()).build());
            // A schema without lastTransitionTime may hold that time under another name.
            List<Condition> before = Stream.concat(
                            Stream.of("lastTransitionTime"),
                            old.propertyNames().stream().filter(Misfit::isTime))
                    .filter(old::has)
                    .limit(1)
                    .map(time -> new Condition(
                            old.path(time).asString(""),
                            "",
                            null,
                            "",
                            old.path("status").asString(""),
                            type))
                    .toList();
            list.insert(
                    at,
                    Json.treeOf(Conditions.set(holder, before, type, wanted.status(), wanted.reason(), wanted.message())
                            .get(0)));
        });
    }
}
