package dev.watchkeeper.recorder.internal;

import dev.watchkeeper.cache.Selector;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Narrows a history by what its records are about. Empty texts and sets leave that part open.
 *
 * @param owner as {@code RESOURCE/NAME}: whatever that has owned, at any depth
 * @param tree whether a named object brings in whatever it has owned
 */
public record Filter(
        Selector labels,
        String node,
        String owner,
        Set<String> reasons,
        boolean warnings,
        boolean tree,
        boolean setAside) {
    public static final Filter NONE = new Filter(Selector.everything(), "", "", Set.of(), false, false, false);
    public static final Filter TREE = new Filter(Selector.everything(), "", "", Set.of(), false, true, false);

    boolean needsBody() {
        return warnings
                || !reasons.isEmpty()
                || !node.isEmpty()
                || !labels.toString().isEmpty();
    }

    boolean admitsEvent(Facts facts) {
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
