package dev.watchkeeper.diagnostics.internal;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;

/**
 * Registers meters as a group that can be removed again. The names are spelled as Prometheus shows them, less its
 * suffixes.
 */
final class Meters implements AutoCloseable {
    private final MeterRegistry registry;
    private final Set<Meter> meters = ConcurrentHashMap.newKeySet();

    Meters(MeterRegistry registry) {
        this.registry = registry;
    }

    Counter counter(String name, String help, Tags tags) {
        return keep(Counter.builder(name).description(help).tags(tags).register(registry));
    }

    /** Micrometer holds {@code owner} weakly; the caller keeps it alive. */
    <O> void counter(String name, String help, Tags tags, O owner, ToDoubleFunction<O> value) {
        keep(FunctionCounter.builder(name, owner, value)
                .description(help)
                .tags(tags)
                .register(registry));
    }

    void gauge(String name, String help, Tags tags, Supplier<Number> value) {
        keep(Gauge.builder(name, value).description(help).tags(tags).register(registry));
    }

    Timer histogram(String name, String help, Tags tags, double... bucketSeconds) {
        return keep(Timer.builder(name)
                .description(help)
                .tags(tags)
                .serviceLevelObjectives(Arrays.stream(bucketSeconds)
                        .mapToObj(seconds -> Duration.ofNanos(Math.round(seconds * 1e9)))
                        .toArray(Duration[]::new))
                .register(registry));
    }

    private <M extends Meter> M keep(M meter) {
        meters.add(meter);
        return meter;
    }

    @Override
    public void close() {
        meters.forEach(registry::remove);
    }
}
