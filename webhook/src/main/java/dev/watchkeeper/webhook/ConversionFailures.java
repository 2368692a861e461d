package dev.watchkeeper.webhook;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.parts.internal.findings.TroubleFindings;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.runtime.internal.Trouble;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reports the conversions that threw, or left a stored object without some of its fields. Thread-safe. */
final class ConversionFailures {
    private static final Logger log = LoggerFactory.getLogger(ConversionFailures.class);

    /** An object that has been deleted never converts again, so its failure ends with time. */
    private static final Duration MEMORY = Duration.ofMinutes(10);

    private static final String SUBJECT = "the conversion webhook";

    private final Map<List<String>, Trouble> recent = Collections.synchronizedMap(new BoundedMap<>(100));
    private final ThrottledLog repeats = ThrottledLog.perSubject(log, Clock.SYSTEM);
    private final Counter count;

    ConversionFailures(MeterRegistry metrics) {
        count = Counter.builder("watchkeeper.conversion.failures")
                .description("Conversions that threw.")
                .register(metrics);
    }

    void failed(String object, String version, Throwable cause) {
        String line = Text.line(object + " cannot be converted to " + version + ": " + Text.of(cause), 1000);
        count.increment();
        recent.put(List.of(object, version), Trouble.of(Trouble.Sort.CONVERSION, SUBJECT, line, Clock.SYSTEM.nanos()));
        repeats.warn(cause.getClass(), line, cause);
    }

    void incomplete(String object, String version, String problem, @Nullable Throwable thrown) {
        count.increment(thrown == null ? 0 : 1);
        String line = Text.line(object + " lacks fields in " + version + ": " + problem, 1000);
        recent.put(List.of(object, version), Trouble.of(Trouble.Sort.CONVERSION, SUBJECT, line, Clock.SYSTEM.nanos()));
        repeats.warn(version, line, thrown);
    }

    void succeeded(String object, String version) {
        recent.remove(List.of(object, version));
    }

    List<Finding> findings() {
        recent.values().removeIf(trouble -> Clock.SYSTEM.since(trouble.since()).compareTo(MEMORY) >= 0);
        List<Trouble> all = List.copyOf(recent.values());
        return all.isEmpty() ? List.of() : List.of(TroubleFindings.quoting(SUBJECT, all, 3));
    }
}
