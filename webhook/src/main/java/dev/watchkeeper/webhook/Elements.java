package dev.watchkeeper.webhook;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/**
 * Says which element of one list is which of another. A result has an index or {@link #NONE} for each element. Only the
 * schema's keys identify an element that someone has changed. Pure.
 */
final class Elements {
    static final int NONE = -1;

    /** Bounds the searches that compare each element with each. */
    private static final int MOST_COMPARISONS = 1_000_000;

    private Elements() {}

    /** Where in {@code was} each element was before a round trip, which nobody has edited. */
    static int[] origins(JsonNode was, JsonNode became, Schema list) {
        if (areKeyed(was, list) && areKeyed(became, list)) {
            return match(was, list::identity, became, list::identity);
        }
        if (was.size() == became.size() && (became.path(0).has(Difference.DIGEST) || !isReordered(was, became))) {
            return IntStream.range(0, was.size()).toArray();
        }
        int[] origins = match(was, element -> element, became, element -> element);
        Set<Integer> free = unmatched(was, origins);
        for (int j = 0; j < origins.length && (long) was.size() * became.size() <= MOST_COMPARISONS; j++) {
            JsonNode element = became.get(j);
            List<Integer> alike = origins[j] != NONE
                    ? List.of()
                    : free.stream().filter(i -> !conflict(was.get(i), element)).toList();
            if (alike.size() == 1) {
                origins[j] = alike.get(0);
                free.remove(alike.get(0));
            }
        }
        return origins;
    }

    private static boolean isReordered(JsonNode was, JsonNode became) {
        return IntStream.range(0, was.size())
                .filter(i -> conflict(was.get(i), became.get(i)))
                .limit(Math.max(1, MOST_COMPARISONS / Math.max(1, was.size())))
                .anyMatch(i -> was.valueStream().anyMatch(other -> !conflict(other, became.get(i))));
    }

    /** Whether they differ in something that both have. */
    private static boolean conflict(JsonNode one, JsonNode other) {
        if (one.isObject() && other.isObject()) {
            return other.propertyNames().stream()
                    .anyMatch(name -> one.has(name) && conflict(one.get(name), other.get(name)));
        }
        if (one.isArray() && other.isArray() && one.size() == other.size()) {
            return IntStream.range(0, one.size()).anyMatch(i -> conflict(one.get(i), other.get(i)));
        }
        return !Difference.areEqual(one, other);
    }

    /** Whether each element has the schema's keys, and no two have the same. */
    static boolean areKeyed(JsonNode elements, Schema list) {
        return !list.keys().isEmpty()
                && elements.valueStream()
                                .map(list::identity)
                                .filter(keys -> keys.stream().noneMatch(JsonNode::isMissingNode))
                                .distinct()
                                .count()
                        == elements.size();
    }

    /** Where in {@code became} each element was before an edit. Without keys, only an unchanged one is found. */
    static int[] beforeEdit(JsonNode became, JsonNode edited, Schema list) {
        return areKeyed(became, list)
                ? match(became, list::identity, edited, list::identity)
                : match(became, Elements::recordedDigest, edited, Difference::digest);
    }

    static String recordedDigest(JsonNode element) {
        return element.has(Difference.DIGEST)
                ? element.get(Difference.DIGEST).asString("")
                : Difference.digest(element);
    }

    /** Elements of the same identity are matched in their order. */
    private static int[] match(
            JsonNode old, Function<JsonNode, ?> oldIdentity, JsonNode fresh, Function<JsonNode, ?> identity) {
        Map<Object, Queue<Integer>> free = new HashMap<>();
        for (int i = 0; i < old.size(); i++) {
            free.computeIfAbsent(oldIdentity.apply(old.get(i)), unused -> new ArrayDeque<>())
                    .add(i);
        }
        return fresh.valueStream()
                .map(element -> free.get(identity.apply(element)))
                .mapToInt(candidates -> candidates == null || candidates.isEmpty() ? NONE : candidates.remove())
                .toArray();
    }

    /** The indexes of a list to which nothing has been matched, in order. */
    static Set<Integer> unmatched(JsonNode list, int[] matches) {
        Set<Integer> free = IntStream.range(0, list.size()).boxed().collect(Collectors.toCollection(TreeSet::new));
        Arrays.stream(matches).forEach(free::remove);
        return free;
    }
}
