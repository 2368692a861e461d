package dev.watchkeeper.diagnostics.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Registers meters as a group that can be removed again. The names are spelled as Prometheus shows them, less its
 * suffixes.
 *
 * <p>Several managers may share a registry, and then some series. Such a series shows them all together, and stays
 * until its last user has gone.
 */
public final class Meters implements AutoCloseable {
    /**
     * Micrometer has no place for a count of users, so it is kept beside each registry, for as long as that is used.
     */
    @GuardedBy("Meters.class")
    private static final Map<MeterRegistry, Map<List<Object>, Series>> IN_USE = new WeakHashMap<>();

    private static final class Series {
        final Map<Meters, DoubleSupplier> users = new ConcurrentHashMap<>();

        @Nullable
        Meter meter;

        /** What former users had counted, so that a counter never goes back. */
        final DoubleAdder retired = new DoubleAdder();

        boolean cumulative;

        double value(DoubleBinaryOperator combine) {
            return retired.sum()
                    + users.values().stream()
                            .mapToDouble(DoubleSupplier::getAsDouble)
                            .reduce(combine)
                            .orElse(0);
        }
    }

    private final MeterRegistry registry;

    public Meters(MeterRegistry registry) {
        this.registry = registry;
    }

    Counter counter(String name, String help, Tags tags) {
        return (Counter) join(
                name,
                tags,
                () -> 0,
                series -> Counter.builder(name).description(help).tags(tags).register(registry));
    }

    void counter(String name, String help, Tags tags, LongSupplier value) {
        join(name, tags, () -> (double) value.getAsLong(), series -> {
            series.cumulative = true;
            return FunctionCounter.builder(name, series, each -> each.value(Double::sum))
                    .description(help)
                    .tags(tags)
                    .register(registry);
        });
    }

    public void gauge(String name, String help, Tags tags, DoubleSupplier value) {
        gauge(name, help, tags, Double::sum, value);
    }

    /** {@code combine} makes one value of several managers'. */
    void gauge(String name, String help, Tags tags, DoubleBinaryOperator combine, DoubleSupplier value) {
        join(
                name,
                tags,
                value,
                series -> Gauge.builder(name, () -> series.value(combine))
                        .description(help)
                        .tags(tags)
                        .register(registry));
    }

    Timer histogram(String name, String help, Tags tags, double... bucketSeconds) {
        return (Timer) join(
                name,
                tags,
                () -> 0,
                series -> Timer.builder(name)
                        .description(help)
                        .tags(tags)
                        .serviceLevelObjectives(Arrays.stream(bucketSeconds)
                                .mapToObj(seconds -> Duration.ofNanos(Math.round(seconds * 1e9)))
                                .toArray(Duration[]::new))
                        .register(registry));
    }

    private Meter join(String name, Tags tags, DoubleSupplier value, Function<Series, Meter> register) {
        synchronized (Meters.class) {
            Series series = IN_USE.computeIfAbsent(registry, unused -> new HashMap<>())
                    .computeIfAbsent(List.of(name, tags), unused -> new Series());
            if (series.meter == null) {
                series.meter = register.apply(series);
            }
            series.users.put(this, value);
            return series.meter;
        }
    }

    @Override
    public void close() {
        synchronized (Meters.class) {
            Map<List<Object>, Series> all = IN_USE.getOrDefault(registry, new HashMap<>());
            all.values().removeIf(this::leave);
            if (all.isEmpty()) {
                IN_USE.remove(registry);
            }
        }
    }

    /** Says whether the series has gone. */
    private boolean leave(Series series) {
        DoubleSupplier own = series.users.remove(this);
        if (own != null && series.cumulative) {
            series.retired.add(own.getAsDouble());
        }
        if (series.users.isEmpty() && series.meter != null) {
            registry.remove(series.meter);
        }
        return series.users.isEmpty();
    }
}
