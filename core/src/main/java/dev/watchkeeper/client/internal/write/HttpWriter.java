package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The end of the chain: turns a write into a request, with its preconditions. */
public record HttpWriter(ObjectRequests requests, String fieldManager, boolean dryRun) implements Writer {
    /**
     * No stored object has this version, and the server ignores it when an apply creates. So the apply can only create.
     */
    private static final String ONLY_IF_ABSENT = "1";

    @Override
    public Written write(Write write) {
        Target<?> target = write.target();
        JsonNode body = write.body();
        if (write.verb() == Write.Verb.DELETE) {
            return delete(write, (ObjectNode) body);
        }
        if (body instanceof ArrayNode operations && !write.uid().isEmpty()) {
            operations
                    .insertObject(0)
                    .put("op", "test")
                    .put("path", "/metadata/uid")
                    .put("value", write.uid());
        } else if (body instanceof ObjectNode object && write.verb() != Write.Verb.CREATE) {
            addPreconditions(write, object);
        }
        String path = !write.subresource().isEmpty()
                ? target.path() + "/" + write.subresource()
                : write.verb() == Write.Verb.CREATE
                        ? target.resource().path(target.key().namespace())
                        : target.path();
        String method =
                write.verb() == Write.Verb.CREATE ? "POST" : write.verb() == Write.Verb.UPDATE ? "PUT" : "PATCH";
        Request request = Request.write(method, path, write.contentType(), body)
                .with("force", write.verb() == Write.Verb.APPLY ? "true" : "")
                .with("fieldManager", fieldManager)
                .with("dryRun", dryRun ? "All" : "")
                .guardedBy(write.guard());
        Written answer = requests.send(target, request, write.yieldsObject());
        return new Written(answer.code(), answer.observed(), isGone(answer));
    }

    /** The status endpoint ignores a UID, so there only the resourceVersion makes sure of the object. */
    private static void addPreconditions(Write write, ObjectNode body) {
        Observed state = write.observed();
        String uid = state != null && state.exists() ? state.metadata().uid() : write.uid();
        String version = state == null || !write.version().isEmpty()
                ? write.version()
                : state.exists() ? state.metadata().resourceVersion() : ONLY_IF_ABSENT;
        // A server that gives no UIDs has the key stand in for one.
        if (!uid.isEmpty() && !uid.equals(write.target().key().toString())) {
            body.withObject("/metadata").put("uid", uid);
        }
        if (!version.isEmpty()) {
            body.withObject("/metadata").put("resourceVersion", version);
        }
    }

    private Written delete(Write write, ObjectNode options) {
        options.withObject("/preconditions").put("uid", write.uid());
        if (dryRun) {
            options.putArray("dryRun").add("All");
        }
        try {
            Written answer = requests.send(
                    write.target(),
                    Request.write("DELETE", write.target().path(), Request.JSON, options)
                            .with("dryRun", dryRun ? "All" : "")
                            .guardedBy(write.guard()),
                    false);
            return new Written(
                    answer.code(), answer.observed(), answer.metadata().deletionTime() == null || isGone(answer));
        } catch (ApiException e) {
            if (!Failures.isNotFound(e) && !Failures.isOtherUid(e)) {
                throw e;
            }
            return new Written(404, Observed.live(new byte[] {'{', '}'}), true);
        }
    }

    /** Removing the last finalizer deletes the object, yet is answered with it. */
    private static boolean isGone(Written answer) {
        return answer.metadata().deletionTime() != null
                && answer.metadata().finalizers().isEmpty()
                && Json.tree(answer.json())
                                .at("/metadata/deletionGracePeriodSeconds")
                                .asLong(-1)
                        == 0;
    }
}
