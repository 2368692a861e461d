package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Ref;
import dev.watchkeeper.runtime.internal.BoundedMap;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Leaves out repeats: of an Event's reason for one object, or of one type of change to it. It starts afresh with the
 * process.
 */
final class Throttle {
    private static final int REMEMBERED = 10_000;

    private final Duration period;
    private final Map<List<Object>, Instant> sent = new BoundedMap<>(REMEMBERED);

    Throttle(Duration period) {
        this.period = period;
    }

    /** Judges records in order. It remembers nothing for good, so that a batch that fails is judged the same again. */
    Predicate<Entry> pass() {
        Map<List<Object>, Instant> passed = new HashMap<>();
        return entry -> {
            if (period.isZero() || entry.isGap()) {
                return true;
            }
            List<Object> key = keyOf(entry);
            Instant last = passed.getOrDefault(key, sent.getOrDefault(key, Instant.MIN));
            boolean due = !entry.time().minus(period).isBefore(last);
            if (due) {
                passed.put(key, entry.time());
            }
            return due;
        };
    }

    void delivered(Entry entry) {
        if (!period.isZero()) {
            sent.put(keyOf(entry), entry.time());
        }
    }

    private static List<Object> keyOf(Entry entry) {
        return List.of(Ref.of(entry), entry.isEvent() ? Facts.of(entry).reason() : entry.type());
    }
}
