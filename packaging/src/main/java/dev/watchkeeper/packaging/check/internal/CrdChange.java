package dev.watchkeeper.packaging.check.internal;

import dev.watchkeeper.runtime.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * A difference between two states of a CRD that is not known to be safe.
 *
 * @param version empty if it concerns them all
 * @param dropped what the server would prune, such as {@code spec.size}; empty if it prunes nothing
 * @param concerns whether a stored object is affected; null if it takes a server to tell
 */
public record CrdChange(
        Sort sort,
        String crd,
        String version,
        String what,
        String dropped,
        @Nullable Predicate<JsonNode> concerns) {
    public enum Sort {
        LOSES("Loses data:"),
        REFUSES("Refuses what is valid today:"),
        UNJUDGED("Cannot be judged:");

        private final String heading;

        Sort(String heading) {
            this.heading = heading;
        }
    }

    public CrdChange(Sort sort, String crd, String version, String what) {
        this(sort, crd, version, what, "", null);
    }

    /** A line for each, under a heading for each sort. */
    public static List<String> report(List<CrdChange> changes) {
        List<String> lines = new ArrayList<>();
        changes.stream()
                .collect(Collectors.groupingBy(CrdChange::sort, TreeMap::new, Collectors.toList()))
                .forEach((sort, some) -> {
                    lines.add(sort.heading);
                    some.forEach(change -> lines.add("  " + change));
                });
        return lines;
    }

    @Override
    public String toString() {
        return Text.line(crd + (version.isEmpty() ? "" : " " + version) + ": " + what, 1000);
    }
}
