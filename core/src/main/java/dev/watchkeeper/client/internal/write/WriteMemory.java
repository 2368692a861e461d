package dev.watchkeeper.client.internal.write;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.runtime.internal.Attachments;
import dev.watchkeeper.runtime.internal.BoundedMap;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a controller remembers of one object's writes between reconciles. Thread-safe. */
public final class WriteMemory {
    /** Applies that a reconcile did not repeat are forgotten once they outnumber the others by this many. */
    private static final int SPARE = 64;

    private static final int FIELDS_KEPT = 32;
    private static final long[] NONE = {};

    private static final int CREATED_KEPT = 32;

    record Place(Target.Id id, String subresource) {
        // Written out, as those of Key are.
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Place place && id.equals(place.id) && subresource.equals(place.subresource);
        }

        @Override
        public int hashCode() {
            return id.hashCode() + subresource.length();
        }
    }

    /**
     * The last apply to one place.
     *
     * @param given its fingerprint
     * @param effect null if the apply was skipped on the word of a cache's {@code managedFields}
     */
    record Applied(
            String given,
            String uid,
            String resourceVersion,
            @Nullable Effect effect) {}

    /** Digests of an apply's body, whatever the order of its members, and of what came of it. */
    record Effect(String sent, String live) {}

    final Map<Place, Applied> applied = new ConcurrentHashMap<>(4);

    /** Objects with a write whose outcome is unknown. */
    public final Map<Target.Id, Target<?>> unsure = new ConcurrentHashMap<>(0);

    /** The version at which each of some children had to be read, and turned out not to be ours alone. By UID. */
    public final Map<String, String> spared = Collections.synchronizedMap(new BoundedMap<>(1024));

    /** The UID of each child, by which it is known once someone has taken the marks off it. */
    private final Map<Target.Id, String> made = new ConcurrentHashMap<>(4);

    private final Map<Target.Id, Attachments> attached = new ConcurrentHashMap<>(0);

    /** Whether the server has stored a child without what names its owner. */
    volatile boolean losesMarks;

    /** Fields that were changed: a hash of the place in the high half, and of the value in the low. */
    @GuardedBy("this")
    private long[] changed = NONE;

    /** The newest first. */
    @GuardedBy("this")
    private List<Target.Id> created = List.of();

    /** Notes that a field was changed, and says whether the last change of it was to the same value. */
    synchronized boolean repeats(int place, int value) {
        long entry = ((long) place << 32) | Integer.toUnsignedLong(value);
        int slot = 0;
        while (slot < changed.length && (int) (changed[slot] >> 32) != place) {
            slot++;
        }
        if (slot == FIELDS_KEPT) {
            // Not the oldest, or none would survive a round over more fields than are kept.
            slot = Math.floorMod(place, FIELDS_KEPT);
        } else if (slot == changed.length) {
            changed = Arrays.copyOf(changed, slot + 1);
        }
        boolean repeat = changed[slot] == entry;
        changed[slot] = entry;
        return repeat;
    }

    /** Notes whether an object is a child that was made otherwise than by an apply, of a kind that no cache holds. */
    public synchronized void noteCreated(Target.Id id, boolean exists) {
        if (created.contains(id) != exists) {
            created = Stream.concat(
                            exists ? Stream.of(id) : Stream.empty(),
                            created.stream().filter(other -> !other.equals(id)))
                    .limit(CREATED_KEPT)
                    .toList();
        }
    }

    /** As {@code KIND NAMESPACE/NAME}. */
    public synchronized List<String> children() {
        return Stream.concat(
                        created.stream(),
                        applied.keySet().stream()
                                .filter(place -> place.subresource().isEmpty())
                                .map(Place::id))
                .distinct()
                .map(id -> id.kind() + " " + id.key())
                .toList();
    }

    public void noteMade(Target.Id child, String uid) {
        made.put(child, uid);
    }

    public boolean hasMade(Target.Id child, String uid) {
        return uid.equals(made.get(child));
    }

    /** What others keep about a child, for as long as it is remembered. */
    public Attachments about(Target.Id child) {
        return attached.computeIfAbsent(child, unused -> new Attachments());
    }

    boolean hasApplied(Target<?> target) {
        return applied.containsKey(new Place(target.id(), ""));
    }

    /** Whether an object is just as our last apply left it. */
    boolean hasLeft(Target<?> target, Metadata now) {
        Applied last = applied.get(new Place(target.id(), ""));
        return last != null
                && last.resourceVersion().equals(now.resourceVersion())
                && last.uid().equals(now.uid());
    }

    /** Keeps ever-changing names from piling up. */
    public void trim(RequestLog reconcile) {
        if (Math.max(applied.size(), made.size()) > 2 * reconcile.keptCount() + SPARE) {
            applied.keySet().removeIf(place -> !reconcile.keeps(place.id()));
            made.keySet().removeIf(child -> !reconcile.keeps(child));
            attached.keySet().retainAll(made.keySet());
        }
    }
}
