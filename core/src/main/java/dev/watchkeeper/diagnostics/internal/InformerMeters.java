package dev.watchkeeper.diagnostics.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.informer.internal.FeedStatus;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ToDoubleFunction;

/** Each informer's series, which come and go with it. They show the last sample, at most a second old. */
final class InformerMeters implements AutoCloseable {
    private record Entry(Meters meters, AtomicReference<FeedStatus> latest) {}

    private final MeterRegistry registry;
    private final Map<String, Entry> entries = new HashMap<>();

    InformerMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    synchronized void update(List<FeedStatus> statuses) {
        Set<String> gone = new HashSet<>(entries.keySet());
        for (FeedStatus status : statuses) {
            gone.remove(status.name());
            entries.computeIfAbsent(status.name(), unused -> register(status))
                    .latest()
                    .set(status);
        }
        gone.forEach(name -> requireNonNull(entries.remove(name)).meters().close());
    }

    private Entry register(FeedStatus first) {
        var entry = new Entry(new Meters(registry), new AtomicReference<>(first));
        gauge(entry, "objects", "Objects in the cache.", FeedStatus::objects);
        gauge(entry, "bytes", "Their compressed size.", FeedStatus::bytes);
        gauge(
                entry,
                "ready",
                "1 while the informer is synced and can see, or is optional and absent.",
                status -> status.ready() ? 1 : 0);
        gauge(
                entry,
                "last.contact.seconds",
                "Time since the watch was last proven to work.",
                status -> status.sinceContact().toMillis() / 1e3);
        gauge(
                entry,
                "undecodable.objects",
                "Objects found not to fit their class.",
                status -> status.undecodable().size());
        gauge(
                entry,
                "handler.backlog",
                "Changes waiting for the slowest handler.",
                status -> status.handlers().stream()
                        .mapToInt(FeedStatus.HandlerStatus::backlog)
                        .max()
                        .orElse(0));
        counter(entry, "relists", "Lists after the first.", FeedStatus::relists);
        counter(entry, "gaps", "Losses of continuity.", FeedStatus::gaps);
        counter(entry, "inferred.deletes", "Deletes found by comparing lists.", FeedStatus::inferredDeletes);
        return entry;
    }

    private static void gauge(Entry entry, String name, String help, ToDoubleFunction<FeedStatus> value) {
        entry.meters()
                .gauge(
                        "watchkeeper.informer." + name,
                        help,
                        tags(entry),
                        () -> value.applyAsDouble(entry.latest().get()));
    }

    private static void counter(Entry entry, String name, String help, ToDoubleFunction<FeedStatus> value) {
        entry.meters()
                .counter(
                        "watchkeeper.informer." + name,
                        help,
                        tags(entry),
                        entry.latest(),
                        latest -> value.applyAsDouble(latest.get()));
    }

    private static Tags tags(Entry entry) {
        return Tags.of("informer", requireNonNull(entry.latest().get()).name());
    }

    @Override
    public void close() {
        update(List.of());
    }
}
