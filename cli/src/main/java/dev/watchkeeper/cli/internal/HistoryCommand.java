package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cli.config.internal.RecordConfig;
import dev.watchkeeper.cli.history.internal.Progress;
import dev.watchkeeper.cli.history.internal.RecordPrinter;
import dev.watchkeeper.cli.history.internal.Selection;
import dev.watchkeeper.cli.history.internal.TimelineServer;
import dev.watchkeeper.cli.history.internal.Times;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.recorder.internal.query.Filter;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(
        name = "history",
        description =
                "Read a recorder's journal, while it runs and without a cluster. For one object, its changes are merged with its Events.")
final class HistoryCommand implements Callable<Integer> {
    enum Format {
        TABLE,
        WIDE,
        JSONL,
        YAML
    }

    @Mixin
    Selection selection = new Selection();

    @Option(names = "--state", required = true, paramLabel = "DIR|JDBC-URL", description = "The recorder's state.")
    String state;

    @Option(
            names = "--since",
            paramLabel = "TIME",
            converter = Time.class,
            description = "How long ago (1h), or a time (02:00, 2025-01-31T22:00:00Z; local without a zone).")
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

    @Option(names = "--tree", description = "With RESOURCE/NAME: also whatever it has owned, and their Events.")
    boolean tree;

    @Option(
            names = {"-l", "--selector"},
            paramLabel = "SELECTOR",
            description = "Objects with these labels, and their Events.")
    String selector = "";

    @Option(names = "--node", paramLabel = "NAME", description = "That Node and its Pods, and their Events.")
    String node = "";

    @Option(names = "--owner", paramLabel = "RESOURCE/NAME", description = "What that has owned, at any depth.")
    String owner = "";

    @Option(names = "--reason", split = ",", paramLabel = "REASON", description = "Events with this reason.")
    List<String> reasons = new ArrayList<>();

    @Option(names = "--warnings", description = "Events of the type Warning.")
    boolean warnings;

    @Option(names = "--count", description = "Count the Events by reason.")
    boolean count;

    @Option(
            names = {"-f", "--follow"},
            description = "Keep printing new records.")
    boolean follow;

    @Option(
            names = "--serve",
            arity = "0..1",
            fallbackValue = "0",
            paramLabel = "PORT",
            description = "Serve a timeline on loopback; on a free port by default.")
    @Nullable
    Integer port;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "table (the default) or jsonl. With --at: yaml (the default), wide for a row each, or jsonl.")
    Format format = Format.TABLE;

    static final class Time implements ITypeConverter<Instant> {
        @Override
        public Instant convert(String typed) {
            try {
                return Times.parse(typed, ZonedDateTime.now(ZoneId.systemDefault()));
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(e.getMessage());
            }
        }
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        History.Query chosen = UsageException.checking(selection::query);
        var query = new History.Query(
                count && chosen.resource().isEmpty() ? "events" : chosen.resource(),
                chosen.name(),
                chosen.namespace(),
                UsageException.checking(
                        () -> types.stream().map(RecordConfig::type).collect(Collectors.toSet())),
                since,
                at != null ? at : until);
        var filter = new Filter(
                UsageException.checking(() -> Selector.parse(selector)),
                node,
                owner,
                count,
                Set.copyOf(reasons),
                warnings,
                tree,
                setAside);
        check(query, filter);
        try (SqlStore store = UsageException.checking(() -> Stores.openForReading(state))) {
            if (port != null) {
                serve(store, port);
            } else {
                answer(store, query, filter);
            }
        }
        return 0;
    }

    private void check(History.Query query, Filter filter) {
        refuseIf(
                at != null
                        && (since != null
                                || until != null
                                || setAside
                                || !types.isEmpty()
                                || warnings
                                || !reasons.isEmpty()
                                || count
                                || follow),
                "--at stands alone, without --since, --until, --type, --set-aside, --follow or what selects Events");
        refuseIf(since != null && until != null && since.isAfter(until), "--since is later than --until");
        refuseIf(tree && (query.name().isEmpty() || !owner.isEmpty()), "--tree needs RESOURCE/NAME, and no --owner");
        refuseIf(!owner.isEmpty() && !owner.matches("[^/]+/.+"), "--owner takes RESOURCE/NAME, such as deploy/web");
        refuseIf(follow && (count || until != null), "--follow goes with neither --count nor --until");
        refuseIf(format == Format.YAML && at == null, "-o yaml is for --at");
        refuseIf(port != null && (port < 0 || port > 65535), "--serve takes a port");
        refuseIf(
                port != null
                        && !(query.equals(new History.Query("", "", "", Set.of(), null, null))
                                && filter.equals(Filter.NONE)
                                && !count
                                && !follow),
                "--serve takes only --state; choose the objects and the time on the page");
    }

    private static void refuseIf(boolean wrong, String message) {
        if (wrong) {
            throw new UsageException(message);
        }
    }

    private static void serve(SqlStore store, int port) throws IOException, InterruptedException {
        try (var server = new TimelineServer(store, port)) {
            new Output().line(server.url());
            System.err.println("Open that address; Ctrl-C stops the timeline.");
            Thread.currentThread().join();
        }
    }

    private void answer(SqlStore store, History.Query query, Filter filter) throws IOException, InterruptedException {
        var printer = new RecordPrinter(
                format == Format.JSONL
                        ? RecordPrinter.Form.JSONL
                        : at == null
                                ? RecordPrinter.Form.ROWS
                                : format == Format.WIDE ? RecordPrinter.Form.STATE_ROWS : RecordPrinter.Form.YAML);
        var history = new History(store, query, filter);
        history.onProgress(new Progress());
        History.Reader reader =
                count ? printer::count : entry -> printer.print(entry, setAside ? history.refusals(entry) : Map.of());
        if (at == null) {
            history.read(reader);
        } else {
            history.readState(reader);
        }
        printer.flush();
        List<String> caveats = history.caveats(at != null);
        if (printer.isEmpty() && !follow) {
            System.err.println(
                    caveats.isEmpty()
                            ? "No records match."
                            : "No records match, but the journal does not know everything:");
        }
        caveats.forEach(caveat -> System.err.println("Note: " + Text.line(caveat, 1000)));
        for (long seen = history.lastId(); follow; Thread.sleep(500)) {
            var later = new History(store, query, filter);
            later.readAfter(seen, reader);
            printer.flush();
            later.loss().ifPresent(loss -> System.err.println("Note: " + loss));
            seen = later.lastId();
        }
    }
}
