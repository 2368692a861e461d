package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.schema.Edit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Splits a group of edits in which something is wrong. */
final class Groups {
    private Groups() {}

    /** The suspects of each unit, and the rest. Without useful suspects, two halves. */
    static List<List<Edit>> split(List<Edit> group, List<Edit> suspects) {
        Collection<List<Edit>> byUnit = suspects.stream()
                .collect(Collectors.groupingBy(Edit::unit, LinkedHashMap::new, Collectors.toList()))
                .values();
        if (suspects.isEmpty() || suspects.size() == group.size() || byUnit.size() > Math.max(4, units(group) / 2)) {
            return halves(group);
        }
        List<List<Edit>> parts = new ArrayList<>(byUnit);
        parts.add(without(group, suspects));
        return parts;
    }

    /** Fields that are close in the schema may need each other, so the cut is between two that are far apart. */
    static List<List<Edit>> halves(List<Edit> group) {
        int cut = IntStream.range(1, group.size())
                .boxed()
                .min(Comparator.<Integer>comparingLong(at -> depthBetween(group.get(at - 1), group.get(at)))
                        .thenComparingInt(at -> Math.abs(group.size() - 2 * at)))
                .orElseThrow();
        return List.of(group.subList(0, cut), group.subList(cut, group.size()));
    }

    private static long depthBetween(Edit one, Edit other) {
        int shared = Arrays.mismatch(one.field().toCharArray(), other.field().toCharArray());
        return one.field()
                .chars()
                .limit(Math.max(0, shared))
                .filter(c -> c == '.')
                .count();
    }

    static long units(List<Edit> group) {
        return group.stream().map(Edit::unit).distinct().count();
    }

    /** Without any edit of those fields. */
    static List<Edit> without(List<Edit> group, List<Edit> some) {
        Set<String> fields = some.stream().map(Edit::field).collect(Collectors.toSet());
        return group.stream().filter(edit -> !fields.contains(edit.field())).toList();
    }

    static List<Edit> join(List<Edit> group, List<Edit> more) {
        return Stream.concat(without(group, more).stream(), more.stream()).toList();
    }
}
