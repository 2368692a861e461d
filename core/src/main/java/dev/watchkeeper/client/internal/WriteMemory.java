package dev.watchkeeper.client.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What a controller remembers of one object's writes between reconciles. Thread-safe. */
public final class WriteMemory {
    /** Applies that a reconcile did not repeat are forgotten once they outnumber the others by this many. */
    private static final int SPARE = 64;

    record Place(Target.Id id, String subresource) {}

    /**
     * The last apply to one place.
     *
     * @param given its fingerprint
     * @param sent a digest of its body, whatever the order of the members
     * @param live a digest of what came of it
     */
    record Applied(String given, String sent, String live, String uid, String resourceVersion) {}

    final Map<Place, Applied> applied = new ConcurrentHashMap<>(4);

    /** Objects with a write whose outcome is unknown. */
    final Map<Target.Id, Target<?>> unsure = new ConcurrentHashMap<>(0);

    boolean hasApplied(Target<?> target) {
        return applied.containsKey(new Place(target.id(), ""));
    }

    /** Keeps ever-changing names from piling up. */
    public void trim(RequestLog reconcile) {
        if (applied.size() > 2 * reconcile.keptCount() + SPARE) {
            applied.keySet().removeIf(place -> !reconcile.keeps(place.id()));
        }
    }
}
