package dev.watchkeeper.cli.config.internal;

import dev.watchkeeper.cli.io.internal.TextFiles;
import dev.watchkeeper.pki.internal.PemKeys;
import dev.watchkeeper.recorder.internal.sink.Patterns;
import dev.watchkeeper.recorder.internal.sink.Payload;
import dev.watchkeeper.recorder.internal.sink.Route;
import dev.watchkeeper.recorder.internal.sink.Rule;
import dev.watchkeeper.recorder.internal.sink.SinkSettings;
import dev.watchkeeper.recorder.internal.sink.Template;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import tools.jackson.databind.JsonNode;

/** One sink in the recorder's configuration file. */
final class SinkConfig {
    private SinkConfig() {}

    static SinkSettings read(YamlFile place, Patterns patterns) {
        if (place.isText()) {
            return place.checking(() -> SinkSettings.of(place.text(""), Map.of()));
        }
        Function<String, YamlFile> sink = place.members(
                "to",
                "toFromEnv",
                "name",
                "kinds",
                "namespaces",
                "types",
                "match",
                "drop",
                "throttle",
                "start",
                "fields",
                "format",
                "template",
                "chat",
                "caFile",
                "headersFromEnv",
                "properties",
                "propertiesFromEnv",
                "rotateSize",
                "keep");
        Map<String, String> options = new HashMap<>(sink.apply("properties").map((key, value) -> value));
        options.putAll(sink.apply("propertiesFromEnv").map((key, variable) -> RecordConfig.variable(variable)));
        options.putAll(sink.apply("headersFromEnv").map(RecordConfig::header));
        return place.checking(() -> {
            if (sink.apply("to").isAbsent() == sink.apply("toFromEnv").isAbsent()) {
                throw new IllegalArgumentException(
                        "a sink is stdout, file:PATH, an http(s):// URL or kafka://HOST:PORT/TOPIC, given by one of to and toFromEnv");
            }
            String target = sink.apply("toFromEnv")
                    .as(RecordConfig::variable, sink.apply("to").text(""));
            JsonNode template = sink.apply("template").json();
            if (template.isMissingNode() && !sink.apply("chat").isAbsent()) {
                throw new IllegalArgumentException("chat is for a template");
            }
            return new SinkSettings(
                    target,
                    // The variable's name keeps the cursor when a secret URL is replaced.
                    sink.apply("name").text(sink.apply("toFromEnv").text("")),
                    route(sink, patterns),
                    new Payload(
                            sink.apply("format")
                                    .as(
                                            SinkConfig::format,
                                            sink.apply("template").isAbsent()
                                                    ? Payload.Format.JSONL
                                                    : Payload.Format.TEMPLATE),
                            sink.apply("fields").map((name, value) -> value),
                            template.isMissingNode()
                                    ? null
                                    : new Template(
                                            template,
                                            sink.apply("chat").isAbsent()
                                                    ? Template.looksLikeChat(template, target)
                                                    : sink.apply("chat").flag())),
                    sink.apply("caFile").isAbsent()
                            ? null
                            : authority(sink.apply("caFile").text("")),
                    options,
                    sink.apply("rotateSize").as(RecordConfig::size, SinkSettings.ROTATE_BYTES),
                    sink.apply("keep").as(text -> (int) count(text, 9999), SinkSettings.KEEP));
        });
    }

    private static Route route(Function<String, YamlFile> sink, Patterns patterns) {
        return new Route(
                Set.copyOf(sink.apply("kinds").list(text -> text)),
                Set.copyOf(sink.apply("namespaces").list(text -> text)),
                Set.copyOf(sink.apply("types").list(RecordConfig::type)),
                sink.apply("match").items().stream()
                        .map(each -> rule(each, patterns))
                        .toList(),
                sink.apply("drop").items().stream()
                        .map(each -> rule(each, patterns))
                        .toList(),
                sink.apply("throttle")
                        .as(text -> Backoff.positive("the throttle", Durations.parse(text)), Duration.ZERO),
                sink.apply("start")
                        .as(
                                text -> switch (text.toLowerCase(Locale.ROOT)) {
                                    case "now" -> true;
                                    case "oldest" -> false;
                                    default -> throw new IllegalArgumentException("expected now or oldest");
                                },
                                false));
    }

    private static Rule rule(YamlFile place, Patterns patterns) {
        Function<String, YamlFile> rule =
                place.members(Stream.concat(Rule.FIELDS.stream(), Stream.of("labels", "minCount"))
                        .toArray(String[]::new));
        Map<String, com.google.re2j.Pattern> fields = new HashMap<>();
        for (String field : Rule.FIELDS) {
            YamlFile value = rule.apply(field);
            if (!value.isAbsent()) {
                // There are only two types, and a mistyped one would silence an alert.
                fields.put(
                        field,
                        value.as(
                                text -> {
                                    var pattern = patterns.compile(
                                            field.equals("type") || field.equals("kind") ? "(?i)" + text : text);
                                    if (field.equals("type")
                                            && Stream.of("Normal", "Warning", "")
                                                    .noneMatch(pattern::matches)) {
                                        throw new IllegalArgumentException(
                                                "an Event's type is Normal or Warning; for ADDED and the like, use the sink's types");
                                    }
                                    return pattern;
                                },
                                patterns.compile("")));
            }
        }
        Map<String, com.google.re2j.Pattern> labels = new HashMap<>();
        rule.apply("labels").map((name, text) -> {
            labels.put(name, patterns.compile(text));
            return text;
        });
        return new Rule(fields, labels, rule.apply("minCount").as(text -> count(text, 999_999_999), 0L));
    }

    private static Payload.Format format(String text) {
        return Arrays.stream(Payload.Format.values())
                .filter(format -> format.name().equalsIgnoreCase(text))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "'" + text + "' is not a format; there are jsonl, otlp, loki, elasticsearch and template"));
    }

    private static SSLContext authority(String file) {
        try {
            return PemKeys.trusting(TextFiles.decode(Files.readAllBytes(Path.of(file))), file);
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    e instanceof NoSuchFileException ? "there is no file " + file : Text.of(e), e);
        }
    }

    private static long count(String text, long most) {
        if (!text.matches("[1-9]\\d{0,8}") || Long.parseLong(text) > most) {
            throw new IllegalArgumentException("'" + text + "' is not a number from 1 to " + most);
        }
        return Long.parseLong(text);
    }
}
