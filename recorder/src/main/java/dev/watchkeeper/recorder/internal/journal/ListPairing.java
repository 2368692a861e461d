package dev.watchkeeper.recorder.internal.journal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/**
 * Says which element of a list has become which. Elements are known by the schema's keys, or else by a usual key that
 * they all have. Without keys, equal elements are paired, and the others only if they have the same place.
 */
final class ListPairing {
    private static final List<String> USUAL_KEYS =
            List.of("mountPath", "devicePath", "name", "uid", "type", "key", "containerPort", "port", "ip");
    private static final int NONE = -1;

    /**
     * One side is the missing node for an element that has come or gone.
     *
     * @param index in the new list, or for an element that has gone, in the old one
     * @param key empty in a list without keys
     */
    record Pair(int index, String key, JsonNode before, JsonNode after) {}

    private final JsonNode before;
    private final JsonNode after;
    private final List<String> keys;

    /** For each new element, its old index. */
    private final int[] origins;

    private final boolean[] kept;

    ListPairing(JsonNode before, JsonNode after, List<String> schemaKeys) {
        this.before = before;
        this.after = after;
        keys = Stream.concat(Stream.of(schemaKeys), USUAL_KEYS.stream().map(List::of))
                .filter(names -> tellApart(names, before) && tellApart(names, after))
                .findFirst()
                .orElse(List.of());
        origins = new int[after.size()];
        kept = new boolean[before.size()];
        Map<Object, Deque<Integer>> old = new HashMap<>();
        Arrays.fill(origins, NONE);
        for (int i = 0; i < before.size(); i++) {
            if (keys.isEmpty() && before.size() == after.size() && before.get(i).equals(after.get(i))) {
                pair(i, i);
            } else {
                old.computeIfAbsent(identity(before.get(i)), unused -> new ArrayDeque<>())
                        .add(i);
            }
        }
        for (int i = 0; i < after.size(); i++) {
            Deque<Integer> same = old.get(identity(after.get(i)));
            if (origins[i] == NONE && same != null && !same.isEmpty()) {
                pair(same.remove(), i);
            }
        }
        for (int i = 0; keys.isEmpty() && before.size() == after.size() && i < after.size(); i++) {
            if (origins[i] == NONE && !kept[i]) {
                pair(i, i);
            }
        }
    }

    private void pair(int old, int now) {
        origins[now] = old;
        kept[old] = true;
    }

    private static boolean tellApart(List<String> names, JsonNode list) {
        return !names.isEmpty()
                && list.valueStream()
                        .allMatch(element -> names.stream()
                                .anyMatch(name -> element.path(name).isValueNode()))
                && list.valueStream()
                                .map(element -> values(names, element))
                                .distinct()
                                .count()
                        == list.size();
    }

    private static List<String> values(List<String> names, JsonNode element) {
        return names.stream().map(name -> element.path(name).asString("")).toList();
    }

    private Object identity(JsonNode element) {
        return keys.isEmpty() ? element : values(keys, element);
    }

    private String keyOf(JsonNode element) {
        return values(keys, element).stream().filter(value -> !value.isEmpty()).collect(Collectors.joining("/"));
    }

    /** Those that have gone come first. */
    List<Pair> pairs() {
        List<Pair> pairs = new ArrayList<>();
        for (int i = 0; i < before.size(); i++) {
            if (!kept[i]) {
                pairs.add(new Pair(i, keyOf(before.get(i)), before.get(i), MissingNode.getInstance()));
            }
        }
        for (int i = 0; i < after.size(); i++) {
            pairs.add(new Pair(i, keyOf(after.get(i)), before.path(origins[i]), after.get(i)));
        }
        return pairs;
    }

    /** Whether the elements that have stayed are in another order. */
    boolean isReordered() {
        int[] stayed = Arrays.stream(origins).filter(origin -> origin != NONE).toArray();
        return !Arrays.equals(stayed, Arrays.stream(stayed).sorted().toArray());
    }
}
