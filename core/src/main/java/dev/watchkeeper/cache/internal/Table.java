package dev.watchkeeper.cache.internal;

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
 * Snapshots by key, indexed by namespace, owner and label. Indexes hold slots, so an update that moves nothing touches
 * none. Not thread-safe.
 */
public final class Table<T extends HasMetadata> {
    private static final class Slot<T extends HasMetadata> {
        Packed<T> object;

        Slot(Packed<T> object) {
            this.object = object;
        }
    }

    private final Map<Key, Slot<T>> slots = new HashMap<>();
    private final Postings<Slot<T>> byNamespace = new Postings<>();
    private final Postings<Slot<T>> byOwner = new Postings<>();
    private final Map<String, Postings<Slot<T>>> byLabel = new HashMap<>();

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

    List<Packed<T>> all() {
        List<Packed<T>> all = new ArrayList<>(slots.size());
        slots.values().forEach(slot -> all.add(slot.object));
        return all;
    }

    void put(Packed<T> object) {
        Slot<T> slot = slots.get(object.key());
        if (slot != null
                && slot.object.labels().equals(object.labels())
                && slot.object.owners().equals(object.owners())) {
            bytes += object.storedBytes() - slot.object.storedBytes();
            slot.object = object;
            return;
        }
        remove(object.key());
        var added = new Slot<>(object);
        slots.put(object.key(), added);
        bytes += object.storedBytes();
        byNamespace.add(object.namespace(), added);
        object.owners().forEach(owner -> byOwner.add(owner.uid(), added));
        object.labels()
                .forEach((label, value) -> byLabel.computeIfAbsent(label, unused -> new Postings<>())
                        .add(value, added));
    }

    void remove(Key key) {
        Slot<T> slot = slots.remove(key);
        if (slot == null) {
            return;
        }
        bytes -= slot.object.storedBytes();
        byNamespace.remove(key.namespace(), slot);
        slot.object.owners().forEach(owner -> byOwner.remove(owner.uid(), slot));
        slot.object.labels().forEach((label, value) -> unfile(label, value, slot));
    }

    private void unfile(String label, String value, Slot<T> slot) {
        Postings<Slot<T>> postings = byLabel.get(label);
        if (postings != null) {
            postings.remove(value, slot);
            if (postings.isEmpty()) {
                byLabel.remove(label);
            }
        }
    }

    public List<Snapshot<T>> ownedBy(String uid) {
        return snapshots(byOwner.get(uid));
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
                Collection<Slot<T>> found = lookUp(term.key(), value);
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

    private Collection<Slot<T>> lookUp(String label, String value) {
        Postings<Slot<T>> postings = byLabel.get(label);
        return postings == null ? List.of() : postings.get(value);
    }

    private List<Snapshot<T>> snapshots(Collection<Slot<T>> found) {
        List<Snapshot<T>> snapshots = new ArrayList<>(found.size());
        found.forEach(slot -> snapshots.add(slot.object));
        return snapshots;
    }
}
