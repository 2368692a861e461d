package dev.watchkeeper.diagnostics.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;

/** Each informer's series, which come and go with it. They show the last sample, at most a second old. */
final class InformerMeters implements AutoCloseable {
    private static final class Series {
        private static final String PREFIX = "watchkeeper.informer.";

        final Meters meters;
        final Tags tags;
        volatile InformerStatus latest;

        Series(MeterRegistry registry, InformerStatus first) {
            meters = new Meters(registry);
            tags = Tags.of("informer", first.name());
            latest = first;
            gauge("objects", "Objects in the cache.", Double::sum, () -> latest.objects());
            gauge("bytes", "Their compressed size.", Double::sum, () -> (double) latest.bytes());
            gauge(
                    "ready",
                    "1 while the informer is synced and can see, or is optional and absent.",
                    Math::min,
                    () -> latest.ready() ? 1 : 0);
            gauge(
                    "last.contact.seconds",
                    "Time since the watch was last proven to work.",
                    Math::max,
                    () -> latest.sinceContact().toMillis() / 1e3);
            gauge(
                    "undecodable.objects",
                    "Objects found not to fit their class.",
                    Double::sum,
                    () -> latest.undecodable().size());
            gauge(
                    "handler.backlog",
                    "Changes waiting for the slowest handler.",
                    Math::max,
                    () -> latest.backlogs().max().orElse(0));
            counter("relists", "Lists after the first.", () -> latest.relists());
            counter("gaps", "Losses of continuity.", () -> latest.gaps());
            counter("inferred.deletes", "Deletes found by comparing lists.", () -> latest.inferredDeletes());
        }

        private void gauge(String name, String help, DoubleBinaryOperator combine, DoubleSupplier value) {
            meters.gauge(PREFIX + name, help, tags, combine, value);
        }

        private void counter(String name, String help, LongSupplier value) {
            meters.counter(PREFIX + name, help, tags, value);
        }
    }

    private final MeterRegistry registry;

    @GuardedBy("this")
    private final Map<String, Series> entries = new HashMap<>();

    @GuardedBy("this")
    private boolean closed;

    InformerMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    synchronized void update(List<InformerStatus> statuses) {
        Set<String> gone = new HashSet<>(entries.keySet());
        for (InformerStatus status : closed ? List.<InformerStatus>of() : statuses) {
            gone.remove(status.name());
            entries.computeIfAbsent(status.name(), unused -> new Series(registry, status)).latest = status;
        }
        for (String name : gone) {
            requireNonNull(entries.remove(name)).meters.close();
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        update(List.of());
    }
}
