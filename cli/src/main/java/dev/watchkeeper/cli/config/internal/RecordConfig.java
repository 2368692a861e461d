package dev.watchkeeper.cli.config.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.sink.Patterns;
import dev.watchkeeper.recorder.internal.sink.SinkSettings;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Durations;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The recorder's configuration file: the flags' options under the same names, and those of single sinks. */
public final class RecordConfig {
    static final Set<String> TYPES = Set.of("ADDED", "UPDATED", "DELETED", "GAP");

    private final Function<String, YamlFile> root;

    RecordConfig(YamlFile file) {
        root = file.members(
                "resources",
                "state",
                "kubeconfig",
                "context",
                "namespace",
                "allNamespaces",
                "selector",
                "listen",
                "sinks",
                "enrich",
                "redact",
                "redactEnv",
                "keepEnv",
                "ignore",
                "retention");
    }

    /** Without a file, everything has its default. */
    public static RecordConfig read(@Nullable Path file) throws IOException {
        return new RecordConfig(file == null ? new YamlFile(Path.of(""), null) : YamlFile.read(file));
    }

    /** A flag wins over the file. */
    public @Nullable String text(@Nullable String flag, String key) {
        return flag != null || root.apply(key).isAbsent()
                ? flag
                : root.apply(key).text("");
    }

    public boolean allNamespaces() {
        return root.apply("allNamespaces").flag();
    }

    public Settings settings() {
        Function<String, YamlFile> retention = root.apply("retention").members("age", "size");
        var patterns = new Patterns();
        List<SinkSettings> sinks = root.apply("sinks").items().stream()
                .map(sink -> SinkConfig.read(sink, patterns))
                .toList();
        return root.apply("sinks")
                .checking(() -> new Settings(
                        root.apply("resources").items().stream()
                                .map(RecordConfig::resource)
                                .toList(),
                        root.apply("selector").as(Selector::parse, Selector.everything()),
                        root.apply("enrich").list(text -> text),
                        root.apply("redact").list(FieldPath::parse),
                        !root.apply("keepEnv").flag() || root.apply("redactEnv").flag(),
                        root.apply("ignore").list(FieldPath::parse),
                        retention
                                .apply("age")
                                .as(text -> withAge(Settings.Retention.DEFAULT, text), Settings.Retention.DEFAULT)
                                .withBytes(retention
                                        .apply("size")
                                        .as(RecordConfig::size, Settings.Retention.DEFAULT.bytes())),
                        sinks));
    }

    static Settings.Retention withAge(Settings.Retention base, String typed) {
        if (typed.strip().matches("[\\d.]+")) {
            throw new IllegalArgumentException("the retention age needs a unit, such as " + typed.strip()
                    + "d for days or " + typed.strip() + "h for hours");
        }
        return new Settings.Retention(Backoff.positive("the retention age", Durations.parse(typed)), base.bytes());
    }

    private static Settings.Resource resource(YamlFile place) {
        if (place.isText()) {
            return Settings.Resource.of(place.text(""));
        }
        Function<String, YamlFile> resource = place.members("name", "selector", "optional");
        return place.checking(() -> {
            if (resource.apply("name").text("").isEmpty()) {
                throw new IllegalArgumentException("a resource needs a name");
            }
            return new Settings.Resource(
                    resource.apply("name").text(""),
                    resource.apply("selector").isAbsent()
                            ? null
                            : resource.apply("selector").as(Selector::parse, Selector.everything()),
                    resource.apply("optional").flag());
        });
    }

    public static String type(String text) {
        String type = text.toUpperCase(Locale.ROOT);
        if (!TYPES.contains(type)) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a type; there are ADDED, UPDATED, DELETED and GAP");
        }
        return type;
    }

    public static String header(String name, String variable) {
        if (!name.matches("[\\w-]+")) {
            throw new IllegalArgumentException("'" + name + "' is not a header's name");
        }
        String value = variable(variable);
        if (!value.matches("[\\x20-\\x7e]*")) {
            throw new IllegalArgumentException("the environment variable for the header " + name
                    + " holds a line break or another character that a header cannot");
        }
        return value;
    }

    static String variable(String name) {
        String value = System.getenv(name);
        // Someone who put the secret here, in place of its variable's name, must not find it in the log.
        if (value == null) {
            throw new IllegalArgumentException("the environment variable"
                    + (name.matches("[A-Z][A-Z_]*\\d{0,2}") ? " " + name : "") + " is not set");
        }
        return value.strip();
    }

    /** As Kubernetes writes quantities: Mi is 2^20, and M is 10^6. */
    public static long size(String text) {
        Matcher parts = Pattern.compile("(?i)(\\d{1,12}(?:\\.\\d{1,6})?) ?(?:([kmgt])(i)?)?b?")
                .matcher(text);
        double bytes = !parts.matches()
                ? 0
                : Double.parseDouble(parts.group(1))
                        * Math.pow(
                                parts.group(3) == null ? 1000 : 1024,
                                parts.group(2) == null
                                        ? 0
                                        : 1 + "kmgt".indexOf(parts.group(2).toLowerCase(Locale.ROOT)));
        if (bytes < 1000 || bytes > 1e15) {
            throw new IllegalArgumentException("'" + text + "' is not a size from 1k to 1000T, such as 500Mi or 2G");
        }
        return (long) bytes;
    }
}
