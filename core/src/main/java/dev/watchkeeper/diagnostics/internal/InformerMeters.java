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
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.DoubleBinaryOperator;
import java.util.function.ToDoubleFunction;

/** Each informer's series, which come and go with it. They show the last sample, at most a second old. */
final class InformerMeters implements AutoCloseable {
    private record Entry(Meters meters, AtomicReference<InformerStatus> latest) {}

    private final MeterRegistry registry;

    @GuardedBy("this")
    private final Map<String, Entry> entries = new HashMap<>();

    @GuardedBy("this")
    private boolean closed;

    InformerMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    synchronized void update(List<InformerStatus> statuses) {
        Set<String> gone = new HashSet<>(entries.keySet());
        for (InformerStatus status : closed ? List.<InformerStatus>of() : statuses) {
            gone.remove(status.name());
            entries.computeIfAbsent(status.name(), unused -> register(status))
                    .latest()
                    .set(status);
        }
        for (String name : gone) {
            requireNonNull(entries.remove(name)).meters().close();
        }
    }

    private Entry register(InformerStatus first) {
        var entry = new Entry(new Meters(registry), new AtomicReference<>(first));
        gauge(entry, "objects", "Objects in the cache.", Double::sum, InformerStatus::objects);
        gauge(entry, "bytes", "Their compressed size.", Double::sum, InformerStatus::bytes);
        gauge(
                entry,
                "ready",
                "1 while the informer is synced and can see, or is optional and absent.",
                Math::min,
                status -> status.ready() ? 1 : 0);
        gauge(
                entry,
                "last.contact.seconds",
                "Time since the watch was last proven to work.",
                Math::max,
                status -> status.sinceContact().toMillis() / 1e3);
        gauge(
                entry,
                "undecodable.objects",
                "Objects found not to fit their class.",
                Double::sum,
                status -> status.undecodable().size());
        gauge(
                entry,
                "handler.backlog",
                "Changes waiting for the slowest handler.",
                Math::max,
                status -> status.handlers().stream()
                        .mapToInt(InformerStatus.HandlerStatus::backlog)
                        .max()
                        .orElse(0));
        counter(entry, "relists", "Lists after the first.", InformerStatus::relists);
        counter(entry, "gaps", "Losses of continuity.", InformerStatus::gaps);
        counter(entry, "inferred.deletes", "Deletes found by comparing lists.", InformerStatus::inferredDeletes);
        return entry;
    }

    private static void gauge(
            Entry entry,
            String name,
            String help,
            DoubleBinaryOperator combine,
            ToDoubleFunction<InformerStatus> value) {
        entry.meters()
                .gauge(
                        "watchkeeper.informer." + name,
                        help,
                        tags(entry),
                        combine,
                        () -> value.applyAsDouble(entry.latest().get()));
    }

    private static void counter(Entry entry, String name, String help, ToDoubleFunction<InformerStatus> value) {
        entry.meters()
                .counter(
                        "watchkeeper.informer." + name,
                        help,
                        tags(entry),
                        () -> value.applyAsDouble(entry.latest().get()));
    }

    private static Tags tags(Entry entry) {
        return Tags.of("informer", requireNonNull(entry.latest().get()).name());
    }

    @Override
    public synchronized void close() {
        closed = true;
        update(List.of());
    }
}
