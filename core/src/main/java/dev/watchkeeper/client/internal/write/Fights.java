package dev.watchkeeper.client.internal.write;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.client.internal.state.FieldChange;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds the fields that a controller sets to the same value again and again. Each such write shows that someone else
 * has changed the field since the last, however long ago that was. Thread-safe.
 */
public final class Fights {
    private static final int MOST_OBJECTS = 256;
    private static final int REPEATS = 2;
    private static final Duration LONGEST_MEMORY = Duration.ofDays(1);

    /**
     * One disputed field.
     *
     * @param rival the other field manager; null while unknown, and empty if the field has none
     * @param pause the time between the last two repeats
     */
    public record Fight(
            String object, String field, @Nullable String rival, int repeats, long lastAt, Duration pause) {}

    private final Clock clock;

    @GuardedBy("this")
    private final Map<Target.Id, Map<String, Fight>> suspects = new BoundedMap<>(MOST_OBJECTS);

    public Fights(Clock clock) {
        this.clock = clock;
    }

    synchronized boolean lacksRival(Target<?> target) {
        return suspects.getOrDefault(target.id(), Map.of()).values().stream()
                .anyMatch(fight -> fight.rival() == null
                        && fight.repeats() <= REPEATS
                        && clock.since(fight.lastAt()).compareTo(LONGEST_MEMORY) < 0);
    }

    void changed(
            WriteMemory memory, Target<?> target, String uid, FieldChange field, Supplier<@Nullable String> rival) {
        if (memory.repeats(Objects.hash(uid, field.steps()), field.hash())) {
            repeated(target, field.path(), rival.get());
        }
    }

    private synchronized void repeated(Target<?> target, String path, @Nullable String rival) {
        Map<String, Fight> fields = suspects.computeIfAbsent(target.id(), unused -> new LinkedHashMap<>());
        long now = clock.nanos();
        Fight old = fields.get(path);
        if (old != null) {
            fields.put(
                    path,
                    new Fight(
                            old.object(),
                            path,
                            rival != null ? rival : old.rival(),
                            old.repeats() + 1,
                            now,
                            clock.since(old.lastAt())));
        } else if (fields.size() < WriteRecord.MOST_FIELDS) {
            fields.put(path, new Fight(target.toString(), path, rival, 1, now, Duration.ZERO));
        }
    }

    /**
     * A fight is over after a quiet of three of its own pauses, which is at least {@code patience} and at most a day.
     */
    public synchronized List<Fight> current(Duration patience) {
        return suspects.values().stream()
                .flatMap(fields -> fields.values().stream())
                .filter(fight -> fight.repeats() >= REPEATS
                        && clock.since(fight.lastAt())
                                        .compareTo(Backoff.shorter(
                                                LONGEST_MEMORY,
                                                Backoff.longer(
                                                        patience, fight.pause().multipliedBy(3))))
                                < 0)
                .toList();
    }
}
