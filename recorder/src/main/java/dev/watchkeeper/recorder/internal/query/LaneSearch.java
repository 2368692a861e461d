package dev.watchkeeper.recorder.internal.query;

import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.recorder.internal.journal.Ref;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds a timeline's objects as a {@link History} does. What is no resource is taken for a part of a lane's name. */
final class LaneSearch {
    private final History.Query query;
    private final JournalView journal;
    private final String text;
    private final Set<List<String>> kinds;
    private final Map<String, Boolean> byKind = new HashMap<>();

    LaneSearch(JournalView journal, History.Query query) throws IOException {
        this.journal = journal;
        this.query = query;
        text = (query.resource() + (query.name().isEmpty() ? "" : "/" + query.name())).toLowerCase(Locale.ROOT);
        kinds = text.isEmpty() ? Set.of() : journal.resolve(query.resource(), query.name());
    }

    private boolean isEverything() {
        return text.isEmpty()
                || (query.name().isEmpty()
                        && kinds.stream().anyMatch(kind -> KindNames.isEvent(kind.get(0), kind.get(1))));
    }

    boolean finds(Ref object) {
        if (!query.namespace().isEmpty() && !query.namespace().equals(object.namespace())) {
            return false;
        }
        boolean isNamed = isKind(object.kind())
                && (query.name().isEmpty() || object.name().equalsIgnoreCase(query.name()));
        return isEverything()
                || isNamed
                || ((kinds.isEmpty() || !query.name().isEmpty())
                        && object.toString().toLowerCase(Locale.ROOT).contains(text));
    }

    /** Events also tell of kinds that were not recorded themselves. */
    private boolean isKind(String name) {
        return byKind.computeIfAbsent(
                name,
                unused -> kinds.stream().anyMatch(kind -> kind.get(1).equals(name))
                        || KindNames.matches(query.resource(), "", name));
    }

    /** Why the search may have missed what was meant. */
    Optional<String> doubt(boolean hasFound, Set<String> onlyNamespaces) throws IOException {
        if (!query.namespace().isEmpty() && !onlyNamespaces.isEmpty() && !onlyNamespaces.contains(query.namespace())) {
            return Optional.of("The namespace " + query.namespace() + " was never recorded.");
        }
        if (!text.isEmpty() && isEverything()) {
            return Optional.of("Events are in the lanes of their objects, so this search leaves out no lane.");
        }
        boolean isRecorded = journal.recorded().stream().anyMatch(kind -> isKind(kind.get(1)));
        if (text.isEmpty() || isRecorded || (hasFound && !byKind.containsValue(true))) {
            return Optional.empty();
        }
        return Optional.of(
                hasFound
                        ? "Changes of " + query.resource() + " were never recorded, so only Events tell of them."
                        : "No resource '" + query.resource()
                                + "' was ever recorded, and no lane's name in this window contains '" + text + "'.");
    }
}
