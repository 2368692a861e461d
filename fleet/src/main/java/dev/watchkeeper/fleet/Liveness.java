package dev.watchkeeper.fleet;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.cache.Key;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Judges heartbeats by the monitor's own monotonic clock: one has expired when the monitor has been in touch with the
 * server for a whole TTL without seeing it change. Thread-safe.
 */
final class Liveness {
    /** A shorter silence between two successful contacts is not worth remembering. */
    private static final long SHORTEST_OUTAGE = Duration.ofMillis(600).toNanos();

    private record Sighting(String stamp, long ttl, long at) {}

    private final LongSupplier clock;
    private final Map<Key, Sighting> sightings = new HashMap<>();
    /** The end of the latest outage of each length; an outage drops the shorter ones before it. */
    private final NavigableMap<Long, Long> outages = new TreeMap<>();

    private long lastContact;

    Liveness(LongSupplier clock) {
        this.clock = clock;
        lastContact = clock.getAsLong();
    }

    /** The server has just answered. */
    synchronized void contact() {
        long now = clock.getAsLong();
        if (now - lastContact > SHORTEST_OUTAGE) {
            outages.headMap(now - lastContact, true).clear();
            outages.put(now - lastContact, now);
        }
        lastContact = now;
    }

    /** Notes a heartbeat, and returns how long it has left: zero if it has expired, and empty if it never will. */
    synchronized Optional<Duration> remaining(Key host, Heartbeat heartbeat) {
        Sighting last = sightings.get(host);
        if (last == null || !last.stamp().equals(heartbeat.stamp())) {
            last = new Sighting(heartbeat.stamp(), SECONDS.toNanos(heartbeat.ttlSeconds()), clock.getAsLong());
            sightings.put(host, last);
        }
        return last.ttl() == 0
                ? Optional.empty()
                : Optional.of(Duration.ofNanos(Math.max(0, last.ttl() - silence(last))));
    }

    /**
     * Agents renew every third of a TTL, so an outage that long may have kept them out too: the TTL then starts again.
     */
    private long silence(Sighting sighting) {
        long now = clock.getAsLong();
        long tolerated = Math.max(SHORTEST_OUTAGE, sighting.ttl() / 3);
        if (now - lastContact > tolerated) {
            return 0;
        }
        Map.Entry<Long, Long> outage = outages.higherEntry(tolerated);
        return Math.min(now - sighting.at(), outage == null ? Long.MAX_VALUE : now - outage.getValue());
    }

    /**
     * Whether so many of a namespace's live hosts have missed a renewal that the fault is more likely ours than theirs.
     */
    synchronized boolean brakes(String namespace, FleetMonitor.Brake brake) {
        List<Sighting> fleet = sightings.entrySet().stream()
                .filter(entry -> entry.getKey().namespace().equals(namespace))
                .map(Map.Entry::getValue)
                .toList();
        return fleet.size() >= brake.hosts()
                && fleet.stream()
                                .filter(sighting -> sighting.ttl() > 0 && silence(sighting) > sighting.ttl() / 2)
                                .count()
                        > brake.share() * fleet.size();
    }

    /** Some live host, whose Lease the monitor is sure to be allowed to read. */
    synchronized @Nullable Key anyHost() {
        return sightings.isEmpty() ? null : sightings.keySet().iterator().next();
    }

    /** For a host that is down or gone. */
    synchronized void forget(Key host) {
        sightings.remove(host);
    }

    /** A new leader gives every live host a full TTL. */
    synchronized void reset() {
        sightings.clear();
    }
}
