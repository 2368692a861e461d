package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Lets a field become empty. When an apply empties an object that had members, the server makes it null and then
 * refuses that null. Leaving the field out has the effect that was meant, so the apply is sent again without it.
 *
 * <p>An object whose last members become empty is dropped altogether, with its defaults. The same apply then makes it
 * anew, so that is sent twice.
 */
public record EmptyFieldWriter(Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        Observed before = write.observed();
        List<JsonPointer> hollow = new ArrayList<>();
        if (write.verb() == Write.Verb.APPLY && write.yieldsObject() && (before == null || before.exists())) {
            findHollow(write.peek(), new ArrayDeque<>(), hollow);
        }
        Written result = leavingOutNulls(write);
        Observed after = result.observed();
        if (result.gone()
                || hollow.stream().noneMatch(path -> !has(after, path) && (before == null || has(before, path)))) {
            return result;
        }
        boolean conditional = before != null || !write.version().isEmpty();
        return leavingOutNulls(write.only(write.uid(), null).basedOn(conditional ? after : null));
    }

    private static boolean has(Observed state, JsonPointer path) {
        return !state.content().at(path).isMissingNode();
    }

    /** Notes the objects that have members, but only empty ones at any depth. Says whether a value holds nothing. */
    private static boolean findHollow(JsonNode node, Deque<String> path, List<JsonPointer> found) {
        if (!node.isObject() || node.isEmpty()) {
            return node.isContainer() && node.isEmpty();
        }
        boolean hollow = true;
        for (Map.Entry<String, JsonNode> member : node.properties()) {
            path.addLast(member.getKey());
            hollow &= findHollow(member.getValue(), path, found);
            path.removeLast();
        }
        if (hollow) {
            JsonPointer pointer = JsonPointer.empty();
            for (String name : path) {
                pointer = pointer.appendProperty(name);
            }
            found.add(pointer);
        }
        return hollow;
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
