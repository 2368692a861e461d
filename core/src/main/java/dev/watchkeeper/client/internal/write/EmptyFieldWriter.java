package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Lets a field become empty. When an apply empties an object that had members, the server makes it null and then
 * refuses that null. Leaving the field out has the effect that was meant, so the apply is sent again without it.
 *
 * <p>The server drops {@link HollowObjects} with their defaults. The same apply then makes them anew, so it is sent
 * twice.
 *
 * @param dryRun whether the server stores nothing
 */
public record EmptyFieldWriter(boolean dryRun, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        Observed before = write.observed();
        boolean mayDrop = write.verb() == Write.Verb.APPLY
                && write.yieldsObject()
                && (before == null || before.exists())
                && HollowObjects.anyIn(write.peek());
        Written result = leavingOutNulls(write);
        if (!mayDrop || result.gone() || result.code() == 201) {
            return result;
        }
        Observed after = result.observed();
        JsonNode whole = after.tree();
        if (!HollowObjects.putBack(write.body(), before == null ? null : before.content(), whole)) {
            return result;
        }
        String uid = after.metadata().uid();
        boolean conditional = before != null || !write.version().isEmpty();
        if (!dryRun) {
            return leavingOutNulls(write.only(uid, null).basedOn(conditional ? after : null));
        }
        try {
            return next.write(replacing(write, whole).only(uid, null));
        } catch (ApiException e) {
            if (conditional || e.code() != 409) {
                throw e;
            }
            return write(write);
        }
    }

    /** A second dry run would meet the same state as the first. So the server only adds its defaults to the outcome. */
    private static Write replacing(Write apply, JsonNode outcome) {
        ArrayNode patch = Json.object().arrayNode();
        patch.addObject().put("op", "replace").put("path", "").set("value", outcome);
        return new Write(Write.Verb.PATCH, apply.target(), patch::deepCopy)
                .as(Request.JSON_PATCH)
                .on(apply.subresource());
    }

    private Written leavingOutNulls(Write write) {
        try {
            return next.write(write);
        } catch (ApiException e) {
            if (write.verb() != Write.Verb.APPLY || e.code() != 422) {
                throw e;
            }
            Set<String> refused = e.causes().stream()
                    .filter(cause -> cause.getMessage().contains("\"null\""))
                    .map(StatusCause::getField)
                    .collect(Collectors.toSet());
            if (!leaveOut(write.body(), "", refused)) {
                throw e;
            }
            return leavingOutNulls(write.editing("", body -> leaveOut(body, "", refused)));
        }
    }

    /** Removes the empty values at these paths, and each object that this empties. Says whether there were any. */
    private static boolean leaveOut(JsonNode node, String path, Set<String> refused) {
        boolean any = false;
        for (int i = 0; node.isArray() && i < node.size(); i++) {
            any |= leaveOut(node.get(i), path + "[" + i + "]", refused);
        }
        for (String name : List.copyOf(node.propertyNames())) {
            String field = path.isEmpty() ? name : path + "." + name;
            JsonNode value = node.get(name);
            boolean emptied = leaveOut(value, field, refused);
            boolean empty = value.isNull() || (value.isObject() && value.isEmpty());
            if (empty && (emptied || refused.contains(field))) {
                ((ObjectNode) node).remove(name);
                any = true;
            }
            any |= emptied;
        }
        return any;
    }
}
