package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Snapshots by key, with their indexes. Indexes hold slots, so an update that moves nothing touches none. Not
 * thread-safe.
 */
public final class Table<T extends HasMetadata> {
    private static final class Slot<T extends HasMetadata> {
        Packed<T> object;
        Map<Index<T>, List<String>> filings;

        Slot(Packed<T> object, Map<Index<T>, List<String>> filings) {
            this.object = object;
            this.filings = filings;
        }
    }

    private final Map<Key, Slot<T>> slots = new HashMap<>();
    private final Postings<Slot<T>> byNamespace = new Postings<>();
    private final Postings<Slot<T>> byOwner = new Postings<>();
    private final Map<String, Postings<Slot<T>>> byLabel = new HashMap<>();
    private final Map<Index<T>, Postings<Slot<T>>> byIndex = new HashMap<>();
    private long bytes;

    int size() {
        return slots.size();
    }

    long bytes() {
        return bytes;
    }

    @Nullable
    Packed<T> get(Key key) {
        Slot<T> slot = slots.get(key);
        return slot == null ? null : slot.object;
    }

    /** What the user's indexes said of this very snapshot, if it is here. */
    Map<Index<T>, List<String>> filings(Packed<T> object) {
        Slot<T> slot = slots.get(object.key());
        return slot != null && slot.object.equals(object) ? slot.filings : Map.of();
    }

    List<Packed<T>> all() {
        List<Packed<T>> all = new ArrayList<>(slots.size());
        slots.values().forEach(slot -> all.add(slot.object));
        return all;
    }

    void put(Packed<T> object, Map<Index<T>, List<String>> filings) {
        Slot<T> slot = slots.get(object.key());
        if (slot != null
                && slot.object.labels().equals(object.labels())
                && slot.object.owners().equals(object.owners())
                && slot.filings.equals(filings)) {
            bytes += object.storedBytes() - slot.object.storedBytes();
            slot.object = object;
            return;
        }
        remove(object.key());
        var added = new Slot<>(object, filings);
        slots.put(object.key(), added);
        bytes += object.storedBytes();
        byNamespace.add(object.namespace(), added);
        object.owners().forEach(owner -> byOwner.add(owner.uid(), added));
        object.labels()
                .forEach((label, value) -> byLabel.computeIfAbsent(label, unused -> new Postings<>())
                        .add(value, added));
        filings.forEach((index, values) -> values.forEach(value ->
                byIndex.computeIfAbsent(index, unused -> new Postings<>()).add(value, added)));
    }

    void remove(Key key) {
        Slot<T> slot = slots.remove(key);
        if (slot == null) {
            return;
        }
        bytes -= slot.object.storedBytes();
        byNamespace.remove(key.namespace(), slot);
        slot.object.owners().forEach(owner -> byOwner.remove(owner.uid(), slot));
        slot.object.labels().forEach((label, value) -> unfile(byLabel, label, value, slot));
        slot.filings.forEach((index, values) -> values.forEach(value -> unfile(byIndex, index, value, slot)));
    }

    private <K> void unfile(Map<K, Postings<Slot<T>>> indexes, K index, String value, Slot<T> slot) {
        Postings<Slot<T>> postings = indexes.get(index);
        if (postings != null) {
            postings.remove(value, slot);
            if (postings.isEmpty()) {
                indexes.remove(index);
            }
        }
    }

    public List<Snapshot<T>> ownedBy(String uid) {
        return snapshots(byOwner.get(uid));
    }

    public List<Snapshot<T>> filed(Index<T> index, String value) {
        return snapshots(lookUp(byIndex, index, value));
    }

    /** Walks the smallest set of candidates that an index offers. */
    public List<Snapshot<T>> select(String namespace, Selector selector) {
        List<Collection<Slot<T>>> candidates =
                List.of(namespace.isEmpty() ? slots.values() : byNamespace.get(namespace));
        int fewest = candidates.get(0).size();
        for (Requirement term : ((Requirements) selector).terms()) {
            if (term.operator() != Requirement.Operator.IN) {
                continue;
            }
            List<Collection<Slot<T>>> labelled = new ArrayList<>();
            int count = 0;
            for (String value : term.values()) {
                Collection<Slot<T>> found = lookUp(byLabel, term.key(), value);
                labelled.add(found);
                count += found.size();
            }
            if (count < fewest) {
                candidates = labelled;
                fewest = count;
            }
        }
        List<Snapshot<T>> matches = new ArrayList<>(fewest);
        for (Collection<Slot<T>> group : candidates) {
            for (Slot<T> slot : group) {
                if ((namespace.isEmpty() || namespace.equals(slot.object.namespace()))
                        && selector.matches(slot.object.labels())) {
                    matches.add(slot.object);
                }
            }
        }
        return matches;
    }

    private <K> Collection<Slot<T>> lookUp(Map<K, Postings<Slot<T>>> indexes, K index, String value) {
        Postings<Slot<T>> postings = indexes.get(index);
        return postings == null ? List.of() : postings.get(value);
    }

    private List<Snapshot<T>> snapshots(Collection<Slot<T>> found) {
        List<Snapshot<T>> snapshots = new ArrayList<>(found.size());
        found.forEach(slot -> snapshots.add(slot.object));
        return snapshots;
    }
}
