package dev.watchkeeper.parts.internal.finalizer;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Adds and removes our finalizer on one object. The whole list is sent, so the resourceVersion guards others' entries.
 */
record FinalizerPatch(Finalizer<?> finalizer, Snapshot<?> object, Clients.Session clients) {
    private static final int ATTEMPTS = 8;

    /** The annotations go on in the same write; a null value removes one. Null if the object is going. */
    @Nullable
    Observed add(Map<String, @Nullable String> annotations) {
        Observed stored = edit(true, annotations);
        if (stored != null && !stored.metadata().finalizers().contains(finalizer.name())) {
            throw new ApiException(
                    403,
                    "MarksStripped",
                    "the server drops the finalizer " + finalizer.name() + "; have the admission policy keep it",
                    Duration.ZERO);
        }
        return stored;
    }

    void remove(Deletions deletions, Evidence.CleanedUp evidence) {
        deletions.pass(
                "removed the finalizer " + finalizer.name() + " from "
                        + object.kind().name() + " " + object.key(),
                evidence,
                () -> edit(false, Map.of()) != null);
    }

    /** Null if there was nothing to do. */
    private @Nullable Observed edit(boolean adding, Map<String, @Nullable String> annotations) {
        LiveClient client = clients.owning();
        Metadata state = Packed.of(object).metadata();
        for (int attempt = 1; adding ? state.deletionTime() == null : finalizer.isOn(state.finalizers()); attempt++) {
            ObjectNode patch = Json.object();
            ArrayNode wanted = patch.putObject("metadata")
                    .put("resourceVersion", state.resourceVersion())
                    .putArray("finalizers");
            state.finalizers().stream().filter(each -> !finalizer.isOurs(each)).forEach(wanted::add);
            if (adding) {
                wanted.add(finalizer.name());
            }
            annotations.forEach(
                    (name, value) -> patch.withObject("/metadata/annotations").put(name, value));
            try {
                return client.patch(client.target(object.kind(), object.key()), object.uid(), patch)
                        .observed();
            } catch (ApiException e) {
                boolean stale = (Failures.isNotFound(e) || e.code() == 409) && attempt < ATTEMPTS;
                Observed live = stale ? clients.read(object.kind(), object.key()) : null;
                if (live == null) {
                    throw e;
                }
                if (!live.hasUid(object.uid())) {
                    break;
                }
                state = live.metadata();
            }
        }
        return null;
    }
}
