package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;

/**
 * Which records a sink gets. An empty list lets everything through, and gaps pass everything.
 *
 * @param match a record must meet one of these
 * @param drop and none of these
 * @param throttle how long after one record its repeats are left out; zero for not at all
 * @param fromNow whether a new sink leaves out what the journal already holds
 */
public record Route(
        Set<String> kinds,
        Set<String> namespaces,
        Set<String> types,
        List<Rule> match,
        List<Rule> drop,
        Duration throttle,
        boolean fromNow) {
    public static final Route ALL = new Route(Set.of(), Set.of(), Set.of(), List.of(), List.of(), Duration.ZERO, false);

    /** {@code isKind} says whether a typed name stands for a record's kind. */
    boolean wants(Entry entry, BiPredicate<String, Entry> isKind) {
        if (entry.isGap()) {
            return true;
        }
        if (!(kinds.isEmpty() || kinds.stream().anyMatch(kind -> isKind.test(kind, entry)))
                || !(namespaces.isEmpty() || namespaces.contains(entry.namespace()))
                || !(types.isEmpty() || types.contains(entry.type()))) {
            return false;
        }
        if (match.isEmpty() && drop.isEmpty()) {
            return true;
        }
        Facts facts = Facts.of(entry);
        return (match.isEmpty() || match.stream().anyMatch(rule -> rule.matches(entry, facts)))
                && drop.stream().noneMatch(rule -> rule.matches(entry, facts));
    }
}
