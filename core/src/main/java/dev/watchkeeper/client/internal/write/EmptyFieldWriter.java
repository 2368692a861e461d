package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Lets a field become empty. When an apply empties an object that had members, the server makes it null and then
 * refuses that null. Leaving the field out has the effect that was meant, so the apply is sent again without it.
 */
public record EmptyFieldWriter(Writer next) implements Writer {
    @Override
    public Written write(Write write) {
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
            return write(write.editing("", body -> leaveOut(body, "", refused)));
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
