package dev.watchkeeper.cli.config.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.sink.SinkSettings;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What {@code record}'s flags say of its settings. They win over the file, and sinks and fields add up. */
public record RecordFlags(
        List<String> resources,
        @Nullable String selector,
        List<String> enrich,
        List<String> redact,
        @Nullable Boolean redactEnv,
        List<String> ignore,
        @Nullable String maxAge,
        @Nullable String maxSize,
        List<String> sinks,
        Map<String, String> headerVariables) {
    public Settings over(Settings base) {
        Map<String, String> headers = new HashMap<>();
        headerVariables.forEach((name, variable) -> headers.put(name, RecordConfig.header(name, variable)));
        return new Settings(
                resources.isEmpty()
                        ? base.resources()
                        : resources.stream()
                                .flatMap(typed -> Arrays.stream(typed.split(",")))
                                .map(Settings.Resource::of)
                                .toList(),
                selector == null ? base.selector() : Selector.parse(selector),
                both(base.enrich(), enrich, text -> text),
                both(base.redact(), redact, FieldPath::parse),
                requireNonNullElse(redactEnv, base.redactEnv()),
                both(base.ignore(), ignore, FieldPath::parse),
                (maxAge == null ? base.retention() : RecordConfig.withAge(base.retention(), maxAge))
                        .withBytes(maxSize == null ? base.retention().bytes() : RecordConfig.size(maxSize)),
                both(
                        base.sinks(),
                        sinks,
                        target -> SinkSettings.of(target, target.matches("(?i)http.*") ? headers : Map.of())));
    }

    private static <V> List<V> both(List<V> fromFile, List<String> flags, Function<String, V> parser) {
        return Stream.concat(fromFile.stream(), flags.stream().map(parser)).toList();
    }
}
