package dev.watchkeeper.leader.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Judges whether other processes' Leases have run out, by our own monotonic clock alone. Not thread-safe. */
public final class LeaseExpiry {
    /** {@code gone}: the Lease has been deleted since it was last read. */
    private record Sighting(LeaseRecord lease, boolean gone, long at) {}

    private final Duration defaultDuration;
    private final Clock clock;
    private final Map<String, Sighting> sightings = new HashMap<>();

    public LeaseExpiry(Duration defaultDuration, Clock clock) {
        this.defaultDuration = defaultDuration;
        this.clock = clock;
    }

    /** Whether the record has stood unchanged for its own duration. One that was deleted counts as standing. */
    public boolean hasExpired(LeaseRecord lease) {
        long now = clock.nanos();
        Sighting last = sightings.get(lease.name());
        if (lease.exists()
                && (last == null || last.gone() || !last.lease().spec().equals(lease.spec()))) {
            last = new Sighting(lease, false, now);
            sightings.put(lease.name(), last);
        } else if (!lease.exists() && last != null && !last.gone()) {
            // Its holder may have renewed since we last looked, and does not know yet.
            last = new Sighting(last.lease(), true, now);
            sightings.put(lease.name(), last);
        }
        if (last == null || last.lease().holder().isEmpty()) {
            return true;
        }
        long seconds = last.lease().seconds();
        return now - last.at() > SECONDS.toNanos(seconds > 0 ? seconds : defaultDuration.toSeconds());
    }

    public void retain(Set<String> names) {
        sightings.keySet().retainAll(names);
    }
}
