package dev.watchkeeper.diagnostics.internal;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Trouble;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Findings about what has kept failing or waiting. One cause is one finding, however many objects have it. */
final class TroubleFindings {
    private static final int MOST_CAUSES = 5;
    private static final int EXAMPLES = 3;

    private TroubleFindings() {}

    /** {@code owner} is the controller or informer that has the troubles. */
    static List<Finding> of(String owner, List<Trouble> troubles, Duration patience, Clock clock) {
        Map<String, Map<String, List<Trouble>>> lasting = troubles.stream()
                .filter(trouble -> !trouble.sort().code.isEmpty()
                        && clock.since(trouble.since()).compareTo(patience.multipliedBy(trouble.sort().patience)) >= 0)
                .sorted(Comparator.comparingLong(Trouble::since).thenComparing(Trouble::subject))
                .collect(Collectors.groupingBy(
                        trouble -> trouble.sort().code,
                        TreeMap::new,
                        Collectors.groupingBy(TroubleFindings::causeOf, LinkedHashMap::new, Collectors.toList())));
        return lasting.values().stream()
                .flatMap(causes -> causes.values().stream()
                        .sorted(Comparator.comparingInt(group -> -group.size()))
                        .limit(MOST_CAUSES)
                        .map(group -> finding(owner, group, causes.size(), clock)))
                .toList();
    }

    /** The message without what tells one object from the next: its names, and numbers. */
    private static String causeOf(Trouble trouble) {
        Set<String> names =
                Set.copyOf(List.of(trouble.subject().replaceFirst(".* ", "").split("[/.-]", -1)));
        return trouble.sort()
                + Arrays.stream(trouble.cause().split("[^\\p{L}\\p{N}]+", -1))
                        .filter(word -> !names.contains(word) && !word.matches(".*\\d.*"))
                        .collect(Collectors.joining(" "));
    }

    private static Finding finding(String owner, List<Trouble> group, int causes, Clock clock) {
        Trouble first = group.get(0);
        Trouble.Sort sort = first.sort();
        String others = group.size() == 1
                ? ""
                : group.size() + " objects have this cause, such as "
                        + group.stream().limit(EXAMPLES).map(Trouble::subject).collect(Collectors.joining(", "))
                        + ". The first ";
        return new Finding(
                sort.code,
                sort == Trouble.Sort.WAITING ? Finding.Severity.WARNING : Finding.Severity.CRITICAL,
                group.size() == 1 && sort.isOfObject() ? owner + " " + first.subject() : owner,
                true,
                others + (sort.isOfObject() || group.size() > 1 ? "" : first.subject() + " ") + "has been " + sort.doing
                        + " for " + clock.since(first.since()).toSeconds() + " s"
                        + (first.failures() == 0
                                ? ""
                                : ", with " + first.failures() + (first.failures() == 1 ? " failure" : " failures"))
                        + ": " + first.cause()
                        + (causes > MOST_CAUSES ? " (one of " + causes + " such causes)" : ""),
                sort.remedy);
    }
}
