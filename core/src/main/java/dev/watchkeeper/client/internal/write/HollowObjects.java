package dev.watchkeeper.client.internal.write;

import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Finds the objects in an apply that have members, but only empty ones at any depth. Nobody holds such an object, so
 * the server drops it together with the last member that it had. Pure.
 */
final class HollowObjects {
    private HollowObjects() {}

    static boolean anyIn(JsonNode body) {
        for (JsonNode member : body) {
            if (isHollow(member) || anyIn(member)) {
                return true;
            }
        }
        return false;
    }

    private static boolean isHollow(JsonNode node) {
        if (!node.isObject() || node.isEmpty()) {
            return false;
        }
        for (JsonNode member : node) {
            if (!(member.isContainer() && member.isEmpty()) && !isHollow(member)) {
                return false;
            }
        }
        return true;
    }

    /**
     * Puts those that an apply has dropped back into its answer, and says whether there were any.
     *
     * @param before the state before the apply; null if that is unknown
     */
    static boolean putBack(JsonNode body, @Nullable JsonNode before, JsonNode answer) {
        if (before != null && before.isMissingNode()) {
            return false;
        }
        boolean any = false;
        if (body.isArray()) {
            for (int i = 0; i < body.size(); i++) {
                // The apply may have changed any member of an element, so its earlier state cannot be found.
                any |= anyIn(body.get(i)) && putBack(body.get(i), null, counterpart(body, i, answer));
            }
        } else if (answer instanceof ObjectNode object) {
            for (Map.Entry<String, JsonNode> member : body.properties()) {
                JsonNode earlier = before == null ? null : before.path(member.getKey());
                if (object.has(member.getKey())) {
                    any |= putBack(member.getValue(), earlier, object.get(member.getKey()));
                } else if (isHollow(member.getValue()) && (earlier == null || !earlier.isMissingNode())) {
                    object.set(member.getKey(), member.getValue());
                    any = true;
                }
            }
        }
        return any;
    }

    /**
     * A list's keys are unknown here, but the stored element has each scalar that was applied. In a list without keys
     * it also has the same position. Missing if that leaves any doubt.
     */
    private static JsonNode counterpart(JsonNode applied, int index, JsonNode stored) {
        Predicate<JsonNode> agrees = other -> applied.get(index)
                .propertyStream()
                .allMatch(member -> member.getValue().isContainer()
                        || member.getValue().isNull()
                        || member.getValue().equals(other.path(member.getKey())));
        if (stored.size() == applied.size() && agrees.test(stored.path(index))) {
            return stored.path(index);
        }
        List<JsonNode> candidates = stored.valueStream().filter(agrees).toList();
        return candidates.size() == 1 ? candidates.get(0) : MissingNode.getInstance();
    }
}
