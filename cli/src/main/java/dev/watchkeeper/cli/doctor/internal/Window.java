package dev.watchkeeper.cli.doctor.internal;

import java.time.Duration;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an operator did in a time: between two scrapes, or with one since it started.
 *
 * @param gained what the counters gained in that time
 */
record Window(@Nullable Scrape before, Scrape now, Scrape gained, double distance) {
    /** Go collects garbage at least this often. */
    private static final double LONGEST_GC_PAUSE = 120;

    static Window of(@Nullable Scrape before, Scrape now, Duration distance) {
        return new Window(before, now, before == null ? now : now.since(before), distance.toMillis() / 1e3);
    }

    /** The longest that it can have lasted. A scrape has no time of its own, but the last collection has. */
    double atMost() {
        double uptime = now.sum("go_memstats_last_gc_time_seconds") - now.sum("process_start_time_seconds");
        return before != null
                ? distance
                : uptime > 0 && now.sum("process_start_time_seconds") > 0
                        ? uptime + LONGEST_GC_PAUSE
                        : Double.POSITIVE_INFINITY;
    }

    /** The time in which the workers made their requests. */
    double busy() {
        return before != null
                ? distance
                : now.named("controller_runtime_reconcile_time_seconds_sum")
                        .mapToDouble(time -> time.value()
                                / now.sum(
                                                "controller_runtime_max_concurrent_reconciles",
                                                "controller",
                                                time.label("controller"))
                                        .orElse(1))
                        .max()
                        .orElse(0);
    }

    String period() {
        return before == null ? "since the process started" : "in " + MetricsDiagnosis.number(distance) + " s";
    }

    double requests(String... methods) {
        return Arrays.stream(methods)
                .mapToDouble(method -> gained.sum("rest_client_requests_total", "method", method)
                        .orElse(0))
                .sum();
    }

    /** These series all came after 0.15, which made discovery lazy. */
    boolean isRecent() {
        return Stream.of(
                        "controller_runtime_reconcile_panics_total",
                        "controller_runtime_terminal_reconcile_errors_total",
                        "watchkeeper_discovery_requests_total")
                .anyMatch(name -> now.named(name).findAny().isPresent());
    }

    static double reconciles(Scrape scrape, String controller, String result) {
        return scrape.named("controller_runtime_reconcile_total", "controller", controller)
                .filter(sample -> sample.label("result").startsWith(result))
                .mapToDouble(Scrape.Sample::value)
                .sum();
    }
}
