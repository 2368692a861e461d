package dev.watchkeeper.recorder.internal.query;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.recorder.internal.journal.Ref;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Narrows a history by what its records are about. Empty texts and sets leave that part open.
 *
 * @param owner as {@code RESOURCE/NAME}: whatever that has owned, at any depth
 * @param events whether only Events are wanted, as they also are with {@code reasons} or {@code warnings}
 * @param tree whether a named object brings in whatever it has owned
 */
public record Filter(
        Selector labels,
        String node,
        String owner,
        boolean events,
        Set<String> reasons,
        boolean warnings,
        boolean tree,
        boolean setAside) {
    public static final Filter NONE = new Filter(Selector.everything(), "", "", false, Set.of(), false, false, false);
    public static final Filter TREE = new Filter(Selector.everything(), "", "", false, Set.of(), false, true, false);

    boolean selectsEvents() {
        return events || warnings || !reasons.isEmpty();
    }

    /** Whether an Event that {@link #admits} has refused might have passed, if its object were known. */
    boolean cannotJudge(Entry event, Facts facts, JournalView journal) throws IOException {
        return admitsEvent(facts)
                && (!labels.toString().isEmpty() || event.subject().kind().equals("Pod"))
                && facts.labels() == null
                && journal.relationOf(Ref.of(event)).isEmpty();
    }

    boolean needsBody() {
        return warnings
                || !reasons.isEmpty()
                || !node.isEmpty()
                || !labels.toString().isEmpty();
    }

    private boolean admitsEvent(Facts facts) {
        return (!warnings || facts.warning())
                && (reasons.isEmpty() || reasons.stream().anyMatch(facts.reason()::equalsIgnoreCase));
    }

    /** An Event is judged by the labels and the node of its object, as far as those are known. */
    boolean admits(Entry entry, Facts facts, JournalView journal) throws IOException {
        if (!admitsEvent(facts)) {
            return false;
        }
        boolean anyLabels = labels.toString().isEmpty();
        Optional<JournalIndex.Relation> known = entry.isEvent() && !(anyLabels && node.isEmpty())
                ? journal.relationOf(Ref.of(entry))
                : Optional.empty();
        Optional<Map<String, String>> own =
                Optional.ofNullable(facts.labels()).or(() -> known.map(JournalIndex.Relation::labels));
        return (anyLabels || own.filter(labels::matches).isPresent())
                && (node.isEmpty()
                        || node.equals(facts.node())
                        || Ref.of(entry).asOwner().equals("Node/" + node)
                        || known.filter(it -> it.node().equals(node)).isPresent());
    }
}
