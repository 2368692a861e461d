package dev.watchkeeper.cli.config.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.FieldPath;
import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.SinkSettings;
import dev.watchkeeper.runtime.internal.Backoff;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What {@code record}'s flags say of its settings. They win over the file, and sinks and fields add up. */
public record RecordFlags(
        List<String> resources,
        @Nullable String selector,
        List<String> enrich,
        List<String> redact,
        List<String> ignore,
        @Nullable Duration maxAge,
        @Nullable String maxSize,
        List<String> sinks,
        Map<String, String> headerVariables) {
    public Settings over(Settings base) {
        Map<String, String> headers = new HashMap<>();
        headerVariables.forEach((name, variable) -> headers.put(name, RecordConfig.header(name, variable)));
        return new Settings(
                resources.isEmpty() ? base.resources() : resources,
                selector == null ? base.selector() : Selector.parse(selector),
                both(base.enrich(), enrich, text -> text),
                both(base.redact(), redact, FieldPath::parse),
                both(base.ignore(), ignore, FieldPath::parse),
                maxAge == null ? base.maxAge() : Backoff.positive("--retention-age", maxAge),
                maxSize == null ? base.maxBytes() : RecordConfig.size(maxSize),
                both(
                        base.sinks(),
                        sinks,
                        target -> new SinkSettings(
                                target,
                                "",
                                Set.of(),
                                Set.of(),
                                Set.of(),
                                target.matches("(?i)http.*") ? headers : Map.of(),
                                SinkSettings.ROTATE_BYTES,
                                SinkSettings.KEEP)));
    }

    private static <V> List<V> both(List<V> fromFile, List<String> flags, Function<String, V> parser) {
        return Stream.concat(fromFile.stream(), flags.stream().map(parser)).toList();
    }
}
