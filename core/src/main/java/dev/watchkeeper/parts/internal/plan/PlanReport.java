package dev.watchkeeper.parts.internal.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.client.internal.state.FieldChange;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.parts.internal.rollout.RolloutRules;
import dev.watchkeeper.runtime.internal.Passwords;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** A plan's contents, as JSON and as text. Thread-safe. */
public final class PlanReport {
    private static final Set<String> WORKLOADS = Set.of("Deployment", "StatefulSet", "DaemonSet");
    private static final List<String> SET_BY_SERVER = List.of("uid", "creationTimestamp", "name", "namespace");
    private static final JsonNode HIDDEN = StringNode.valueOf(Passwords.HIDDEN);

    private static final Comparator<ObjectNode> ORDER = Comparator.comparing(
            each -> each.path("for").asString("") + " " + each.path("object").asString(""));

    private final Queue<ObjectNode> changes = new ConcurrentLinkedQueue<>();
    private final Queue<ObjectNode> failures = new ConcurrentLinkedQueue<>();
    private final Queue<ObjectNode> notPlanned = new ConcurrentLinkedQueue<>();

    private final Set<String> failedSubjects = ConcurrentHashMap.newKeySet();
    private final SecretValues secrets;
    private volatile int reconciled;

    PlanReport(SecretValues secrets) {
        this.secrets = secrets;
    }

    void reconciled(int objects) {
        reconciled = objects;
    }

    void failed(String subject, String cause) {
        failedSubjects.add(subject);
        failures.add(Json.object().put("for", subject).put("reason", secrets.hideIn(cause)));
    }

    void notPlanned(String subject, String reason) {
        notPlanned.add(Json.object().put("for", subject).put("reason", secrets.hideIn(reason)));
    }

    void add(Effect effect, String member) {
        ObjectNode before = content(effect.stored());
        ObjectNode after = content(effect.planned());
        if (effect.replaced()) {
            // A successor's status is yet to be written.
            before.remove("status");
            after.remove("status");
        }
        String kind = effect.target().kind().name();
        String action = effect.planned() == null
                ? "delete"
                : effect.stored() == null ? "create" : effect.replaced() ? "replace" : "change";
        if (before.equals(after) && !action.equals("replace")) {
            return;
        }
        ObjectNode change = Json.object()
                .put("for", effect.writer())
                .put("action", action)
                .put("object", effect.target() + (member.isEmpty() ? "" : "@" + member));
        change.put(
                "rollsPods",
                WORKLOADS.contains(kind)
                        && effect.stored() != null
                        && effect.planned() != null
                        && ((effect.replaced() && !effect.orphans())
                                || (!before.at("/spec/template").equals(after.at("/spec/template"))
                                        && followsItsTemplate(after))));
        effect.unchecked().forEach(change.putArray("unchecked")::add);
        ArrayNode fields = change.putArray("fields");
        if (effect.planned() != null) {
            FieldChange.between(before, after, Integer.MAX_VALUE)
                    .forEach(field -> fields.add(shown(field, before, after, kind)));
        }
        changes.add(change);
    }

    private static boolean followsItsTemplate(JsonNode workload) {
        return workload.at("/spec/updateStrategy/type").asString("").equals("OnDelete")
                ? workload.at("/metadata/annotations").has(RolloutRules.ROLLING_RESTART)
                : !workload.at("/spec/paused").asBoolean(false);
    }

    private ObjectNode shown(FieldChange field, JsonNode before, JsonNode after, String kind) {
        ClearedValue from = ClearedValue.of(field.valueIn(before), secrets);
        ClearedValue to = ClearedValue.of(field.valueIn(after), secrets);
        boolean isSecret = kind.equals("Secret")
                && !field.path().matches("type|immutable|metadata\\.(labels|ownerReferences|finalizers).*");
        // The old value then most likely has the password from before a rotation, which no Secret holds any more.
        boolean gainsSecret = !from.hidden().containsAll(to.hidden());
        ObjectNode entry = Json.object().put("path", secrets.hideIn(field.path()));
        if (!from.shown().isMissingNode()) {
            entry.set("from", isSecret || gainsSecret ? HIDDEN : from.shown());
        }
        return to.shown().isMissingNode() ? entry : entry.set("to", isSecret ? HIDDEN : to.shown());
    }

    private static ObjectNode content(@Nullable ObjectNode state) {
        ObjectNode content = Trees.comparable(state == null ? Json.object().set("metadata", Json.object()) : state);
        content.withObject("/metadata").remove(SET_BY_SERVER);
        return state == null ? content : content.put("kind", "");
    }

    boolean hasFailed(String subject) {
        return failedSubjects.contains(subject);
    }

    boolean hasFailures() {
        return !failures.isEmpty();
    }

    public boolean isEmpty() {
        return changes.isEmpty() && isComplete();
    }

    private boolean isComplete() {
        return failures.isEmpty() && notPlanned.isEmpty();
    }

    /** Writes it to standard output, and returns the process's exit status. */
    public int print(String format) {
        System.out.writeBytes(((format.equals("json") ? json() : text()) + "\n").getBytes(UTF_8));
        System.out.flush();
        return !isComplete() ? 1 : changes.isEmpty() ? 0 : 3;
    }

    private static List<ObjectNode> sorted(Queue<ObjectNode> entries) {
        return entries.stream().sorted(ORDER).toList();
    }

    public String json() {
        ObjectNode plan = Json.object().put("reconciled", reconciled);
        plan.putArray("changes").addAll(sorted(changes));
        plan.putArray("failures").addAll(sorted(failures));
        plan.putArray("notPlanned").addAll(sorted(notPlanned));
        return Json.text(plan);
    }

    public String text() {
        List<String> lines = new ArrayList<>();
        String heading = "";
        for (ObjectNode change : sorted(changes)) {
            if (!change.get("for").asString().equals(heading)) {
                heading = change.get("for").asString();
                lines.add(heading);
            }
            lines.add("  " + change.get("action").asString() + " "
                    + change.get("object").asString()
                    + (change.get("rollsPods").asBoolean() ? ", which rolls its Pods" : ""));
            change.get("unchecked").forEach(why -> lines.add("    Not checked by the server: " + why.asString()));
            if (!change.get("action").asString().equals("create")) {
                change.get("fields").forEach(field -> lines.addAll(describe(field)));
            }
        }
        sorted(failures)
                .forEach(each -> lines.add("Failed: " + each.get("for").asString() + ": "
                        + each.get("reason").asString()));
        sorted(notPlanned)
                .forEach(each -> lines.add("Not planned: " + each.get("for").asString() + ": "
                        + each.get("reason").asString()));
        lines.add("Reconciled " + reconciled + (reconciled == 1 ? " object: " : " objects: ")
                + (isEmpty() ? "no changes." : summary())
                + (isComplete()
                        ? ""
                        : " Incomplete: " + failures.size() + " failed, " + notPlanned.size() + " not planned."));
        return lines.stream().map(line -> Text.line(line, 2000)).collect(Collectors.joining("\n"));
    }

    private static List<String> describe(JsonNode field) {
        UnaryOperator<String> side = name -> field.has(name) ? Json.text(field.get(name)) : "(none)";
        String path = "    " + field.get("path").asString();
        return side.apply("from").length() + side.apply("to").length() < 100
                ? List.of(path + ": " + side.apply("from") + " -> " + side.apply("to"))
                : List.of(path + ":", "      - " + side.apply("from"), "      + " + side.apply("to"));
    }

    private String summary() {
        long rolling = changes.stream()
                .filter(change -> change.get("rollsPods").asBoolean())
                .count();
        return Stream.of("create", "change", "replace", "delete")
                        .map(action -> changes.stream()
                                        .filter(change ->
                                                change.get("action").asString().equals(action))
                                        .count()
                                + " to " + action)
                        .collect(Collectors.joining(", "))
                + (rolling == 0 ? "." : "; " + rolling + " would roll their Pods.");
    }
}
