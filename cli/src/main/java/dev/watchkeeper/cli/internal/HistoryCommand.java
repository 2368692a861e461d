package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.config.internal.RecordConfig;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.recorder.internal.Entry;
import dev.watchkeeper.recorder.internal.History;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAccessor;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

@Command(
        name = "history",
        description =
                "Read a recorder's journal, while it runs and without a cluster. For one object, its changes are merged with its Events.")
final class HistoryCommand implements Callable<Integer> {
    private static final List<Integer> WIDTHS = List.of(20, 7, 16, 36);
    private static final int CHANGES_SHOWN = 8;

    @Parameters(arity = "0..1", paramLabel = "RESOURCE[/NAME]", description = "Default: everything.")
    String subject = "";

    @Option(names = "--state", required = true, paramLabel = "DIR|JDBC-URL", description = "The recorder's state.")
    String state;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NS",
            description = "Default: all.")
    String namespace = "";

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "The default.")
    boolean allNamespaces;

    @Option(
            names = "--since",
            paramLabel = "TIME",
            converter = Time.class,
            description = "How long ago (1h), or a time (2025-01-31T22:00:00Z; local without a zone).")
    @Nullable
    Instant since;

    @Option(names = "--until", paramLabel = "TIME", converter = Time.class, description = "The same.")
    @Nullable
    Instant until;

    @Option(
            names = "--at",
            paramLabel = "TIME",
            converter = Time.class,
            description = "Print objects as they then were.")
    @Nullable
    Instant at;

    @Option(names = "--type", split = ",", paramLabel = "TYPE", description = "ADDED, UPDATED, DELETED or GAP.")
    List<String> types = new ArrayList<>();

    @Option(names = "--set-aside", description = "Only the records that a sink refused for good.")
    boolean setAside;

    @Mixin
    FormatOption output;

    private final Output out = new Output();
    private boolean printed;

    static final class Time implements ITypeConverter<Instant> {
        @Override
        public Instant convert(String typed) {
            String text = typed.strip().toUpperCase(Locale.ROOT).replaceFirst(" ", "T");
            try {
                if (!text.matches("\\d{4}-.*")) {
                    return text.equals("NOW")
                            ? Instant.now()
                            : Instant.now().minus(Durations.parse(typed).abs());
                }
                TemporalAccessor time = DateTimeFormatter.ISO_DATE_TIME.parseBest(
                        text.contains("T") ? text : text + "T00:00", ZonedDateTime::from, LocalDateTime::from);
                return time instanceof LocalDateTime local
                        ? local.atZone(ZoneId.systemDefault()).toInstant()
                        : Instant.from(time);
            } catch (DateTimeException | IllegalArgumentException e) {
                throw new TypeConversionException(
                        "'" + typed + "' is neither a duration such as 1h nor a time such as 2025-01-31T22:00:00Z");
            }
        }
    }

    @Override
    public Integer call() throws IOException {
        if (at != null && (since != null || until != null || setAside || !types.isEmpty())) {
            throw new UsageException("--at stands alone, without --since, --until, --type or --set-aside");
        }
        String[] parts = subject.split("/", 2);
        var query = new History.Query(
                parts[0],
                parts.length > 1 ? parts[1] : "",
                allNamespaces ? "" : namespace,
                UsageException.checking(
                        () -> types.stream().map(RecordConfig::type).collect(Collectors.toSet())),
                since,
                at != null ? at : until);
        try (SqlStore store = UsageException.checking(() -> Stores.openForReading(state))) {
            var history = new History(store, query);
            if (at == null) {
                (setAside ? history.setAside() : history).read(this::print);
            } else if (history.readState(this::print) > 0) {
                System.err.println("The journal has gaps before that time; `--type GAP` shows whether one covers it.");
            }
        } catch (IOException e) {
            if (!Text.of(e).contains("Broken pipe")) {
                throw e;
            }
        }
        if (!printed) {
            System.err.println("No records match.");
        }
        return 0;
    }

    private void print(Entry entry) throws IOException {
        boolean first = !printed;
        printed = true;
        if (output.format == Output.Format.JSONL) {
            out.line(entry.json());
            return;
        }
        JsonNode record = JsonMapper.shared().readTree(entry.body());
        if (at != null) {
            out.line("---");
            for (String line : new KubernetesSerialization()
                    .asYaml(record.get("object"))
                    .lines()
                    .dropWhile("---"::equals)
                    .toList()) {
                out.line(Text.line(line, Integer.MAX_VALUE));
            }
            return;
        }
        if (first) {
            out.row(WIDTHS, "TIME", "TYPE", "NAMESPACE", "OBJECT", "WHAT");
        }
        String object = entry.isGap()
                ? entry.kind()
                : entry.subject().kind() + "/" + entry.subject().name();
        out.row(
                WIDTHS,
                entry.time().truncatedTo(ChronoUnit.SECONDS).toString(),
                entry.isEvent() && !entry.isGap() ? "EVENT" : entry.type(),
                entry.namespace(),
                object,
                ((record.path("inferred").asBoolean(false) ? "(inferred) " : "") + summary(entry, record)).strip());
    }

    private static String summary(Entry entry, JsonNode record) {
        UnaryOperator<String> text = pointer -> record.at(pointer).asString("");
        if (entry.isGap()) {
            return text.apply("/reason") + ", from " + text.apply("/from") + " to " + text.apply("/to");
        }
        if (entry.isEvent()) {
            return text.apply("/object/type") + " " + text.apply("/object/reason") + ": "
                    + text.apply("/object/message") + text.apply("/object/note")
                    + (record.path("count").asLong(1) > 1 ? " (x" + text.apply("/count") + ")" : "");
        }
        if (entry.type().equals("DELETED")) {
            return ChangePrinter.explain(text.apply("/cause"));
        }
        JsonNode changes = record.path("changes");
        return changes.valueStream()
                        .limit(CHANGES_SHOWN)
                        .map(change -> change.get("path")
                                        .asString()
                                        .replaceFirst("^/", "")
                                        .replace('/', '.')
                                        .replace("~1", "/")
                                        .replace("~0", "~")
                                + ": " + brief(change.path("from")) + " -> " + brief(change.path("to")))
                        .collect(Collectors.joining("; "))
                + (changes.size() > CHANGES_SHOWN ? "; and " + (changes.size() - CHANGES_SHOWN) + " more" : "");
    }

    private static String brief(JsonNode value) {
        return value.isMissingNode() ? "(none)" : Text.line(value.toString(), 60);
    }
}
