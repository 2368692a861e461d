package dev.watchkeeper.parts.internal.findings;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.diagnostics.internal.Meters;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Trouble;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** How many findings there are of each code. They are worked out only when someone scrapes. */
final class FindingMeters {
    private final Meters meters;
    private final Supplier<List<Finding>> findings;
    private final Clock clock;
    private final Set<String> codes = ConcurrentHashMap.newKeySet();
    private volatile Map<String, Long> counts = Map.of();
    private volatile Deadline stale;

    FindingMeters(Meters meters, Supplier<List<Finding>> findings, Clock clock) {
        this.meters = meters;
        this.findings = findings;
        this.clock = clock;
        stale = Deadline.after(clock, Duration.ZERO);
        // The other codes get their series when they are first found.
        Arrays.stream(Trouble.Sort.values())
                .filter(sort -> !sort.code.isEmpty() && !sort.doing.isEmpty())
                .map(sort -> sort.code)
                .forEach(this::register);
    }

    /** One scrape reads every series within a moment, and they share one look. */
    Map<String, Long> count() {
        if (stale.hasPassed()) {
            counts = findings.get().stream().collect(Collectors.groupingBy(Finding::code, Collectors.counting()));
            stale = Deadline.after(clock, Duration.ofMillis(200));
        }
        return counts;
    }

    /** Never from within a scrape, whose registry may be locked. */
    void registerNewCodes() {
        counts.keySet().forEach(this::register);
    }

    private void register(String code) {
        if (codes.add(code)) {
            meters.gauge(
                    "watchkeeper.findings",
                    "What watchkeeper doctor would report, by code.",
                    Tags.of("code", code),
                    () -> (double) count().getOrDefault(code, 0L));
        }
    }
}
