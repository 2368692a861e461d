package dev.watchkeeper.webhook;

import dev.watchkeeper.client.internal.state.Digests;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What a round trip through another version does to an object. Both sides hold only what differs. A list keeps a place
 * for each element, with its keys and, in {@code became}, a digest by which it is recognised. A list that the round
 * trip filters or reorders is held whole. Pure.
 *
 * @param was as the object's own version had it
 * @param became as it would come back
 * @param pairsByName whether it is of format 1, whose stored objects were edited with elements paired by usual keys
 */
record Difference(ObjectNode was, ObjectNode became, boolean pairsByName) {
    static final String DIGEST = "$digest";

    /** Format 1 pairs elements by them, and so do the replicas of its release that run beside these in a rollout. */
    static final List<String> USUAL_KEYS = List.of("name", "type", "uid", "key", "mountPath", "containerPort", "port");

    static Difference between(ObjectNode original, ObjectNode returned, Schema schema) {
        var difference = new Difference(content(original), content(returned), false);
        dropWhatIsEqual(difference.was, difference.became, schema, List.of());
        return difference;
    }

    static ObjectNode content(ObjectNode object) {
        return object.deepCopy().without(Schema.NOT_CONTENT);
    }

    /** The server writes 1.0 as 1. */
    static boolean haveSameContent(ObjectNode one, ObjectNode other) {
        return content(one).equals((left, right) -> areEqual(left, right) ? 0 : 1, content(other));
    }

    boolean isEmpty() {
        return was.equals(became);
    }

    private static void dropWhatIsEqual(ObjectNode was, ObjectNode became, Schema schema, List<String> keys) {
        for (String name : List.copyOf(became.propertyNames())) {
            JsonNode before = was.path(name);
            JsonNode after = became.get(name);
            boolean equal = before.equals(after);
            if (equal && after.isValueNode() && keys.contains(name)) {
                continue;
            }
            if (!equal && before instanceof ObjectNode inWas && after instanceof ObjectNode inBecame) {
                dropWhatIsEqual(inWas, inBecame, schema.member(name), List.of());
                equal = before.equals(after);
            } else if (!equal && before.isArray() && after.isArray()) {
                reduce(before, after, schema.member(name));
            }
            if (equal || (after.isNull() && before.isMissingNode())) {
                was.remove(name);
                became.remove(name);
            }
        }
    }

    private static void reduce(JsonNode was, JsonNode became, Schema list) {
        if (was.size() != became.size()
                || !Stream.concat(was.valueStream(), became.valueStream()).allMatch(JsonNode::isObject)
                || !Arrays.equals(
                        Elements.origins(was, became, list),
                        IntStream.range(0, was.size()).toArray())) {
            return;
        }
        List<String> keys =
                Stream.concat(list.keys().stream(), USUAL_KEYS.stream()).toList();
        for (int i = 0; i < was.size(); i++) {
            var element = (ObjectNode) became.get(i);
            String digest = digest(element);
            dropWhatIsEqual((ObjectNode) was.get(i), element, list.items(), keys);
            element.put(DIGEST, digest);
        }
    }

    /** 66 bits of SHA-256. */
    static String digest(JsonNode element) {
        return Digests.of(element).substring(0, 11);
    }

    /** Whether dropping {@code was} would lose something that its user has said. */
    static boolean holdsMore(JsonNode was, JsonNode became, Schema schema) {
        if (was.isMissingNode()
                || was.isNull()
                || areEqual(was, became)
                || (became.isMissingNode() && schema.isDefault(was))) {
            return false;
        }
        if (was.isObject() && !(was.isEmpty() && became.isMissingNode())) {
            return was.propertyNames().stream()
                    .anyMatch(name -> holdsMore(was.get(name), became.path(name), schema.member(name)));
        }
        if (was.isArray() && was.size() == became.size()) {
            return IntStream.range(0, was.size()).anyMatch(i -> holdsMore(was.get(i), became.path(i), schema.items()));
        }
        return true;
    }

    /** 1 is 1.0. */
    static boolean areEqual(JsonNode one, JsonNode other) {
        return one.equals(other)
                || (one.isNumber()
                        && other.isNumber()
                        && (one.isFloatingPointNumber() || other.isFloatingPointNumber())
                        && one.doubleValue() == other.doubleValue());
    }
}
