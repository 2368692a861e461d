package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cli.doctor.internal.Fetcher;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@Command(name = "sweep", description = "List the outside entries that an operator's sweeps have kept, or remove some.")
final class SweepCommand implements Callable<Integer> {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    @Parameters(index = "0", paramLabel = "URL", description = "The operator's status page, on loopback.")
    String address;

    @Option(
            names = "--remove",
            arity = "1..*",
            paramLabel = "ID",
            description = "Have the operator remove these entries. That cannot be undone.")
    List<String> ids = new ArrayList<>();

    @Option(
            names = "--owner",
            paramLabel = "OWNER",
            description = "Only the entries of this NAMESPACE/NAME, or of this UID.")
    @Nullable
    String owner;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text (the default) or json.")
    DoctorCommand.Format format = DoctorCommand.Format.TEXT;

    private final Output out = new Output();

    @Override
    public Integer call() throws IOException, InterruptedException {
        URI operator = UsageException.checking(() -> Fetcher.address(address));
        var fetcher = new Fetcher(null, null);
        JsonNode answer = fetcher.json(operator.resolve("/sweep.json"));
        List<JsonNode> entries = answer.path("entries")
                .valueStream()
                .filter(entry ->
                        owner == null || owner.equals(text(entry, "owner")) || owner.equals(text(entry, "ownerUid")))
                .toList();
        return ids.isEmpty() ? list(answer, entries) : remove(fetcher, operator, answer, entries);
    }

    private int list(JsonNode answer, List<JsonNode> entries) throws IOException {
        if (format == DoctorCommand.Format.JSON) {
            ObjectNode shown = Json.object().setAll((ObjectNode) answer);
            shown.putArray("entries").addAll(entries);
            out.line(Json.bytes(shown));
        } else {
            for (JsonNode entry : entries) {
                out.line(describe(entry) + ": " + Text.line(text(entry, "why"), 200));
            }
            if (entries.isEmpty() && answer.path("failures").isEmpty()) {
                out.line("The last sweeps of this process have kept no entry"
                        + (owner == null ? "." : " of that owner."));
            }
        }
        answer.path("failures").forEach(line -> System.err.println(Text.line(line.asString(""), 1000)));
        int elsewhere = ExplainCommand.elsewhere(answer);
        return entries.isEmpty() && answer.path("failures").isEmpty() ? elsewhere : 3;
    }

    /** Nothing is removed unless each id names exactly one entry. */
    private int remove(Fetcher fetcher, URI operator, JsonNode answer, List<JsonNode> entries)
            throws IOException, InterruptedException {
        Map<String, List<JsonNode>> byId = entries.stream().collect(Collectors.groupingBy(entry -> text(entry, "id")));
        Map<String, JsonNode> pending = new LinkedHashMap<>();
        for (String id : ids) {
            List<JsonNode> named = byId.getOrDefault(id, List.of());
            if (named.isEmpty()) {
                System.err.println("watchkeeper: this process has kept no entry '" + Text.line(id, 200)
                        + "', so nothing was removed");
                return Math.max(1, ExplainCommand.elsewhere(answer));
            }
            if (named.stream()
                            .map(entry -> text(entry, "owner") + text(entry, "ownerUid"))
                            .distinct()
                            .count()
                    > 1) {
                throw new UsageException("several entries have that id, so choose one with --owner: "
                        + named.stream().limit(10).map(SweepCommand::describe).collect(Collectors.joining(", ")));
            }
            named.forEach(entry -> pending.put(text(entry, "token"), entry));
        }
        for (String token : pending.keySet()) {
            fetcher.post(operator.resolve("/sweep?token=" + URLEncoder.encode(token, UTF_8)));
        }

        int status = 0;
        Deadline deadline = Deadline.after(Clock.SYSTEM, PATIENCE);
        while (true) {
            JsonNode now = fetcher.json(operator.resolve("/sweep.json"));
            Map<String, String> left = now.path("entries")
                    .valueStream()
                    .collect(Collectors.toMap(
                            entry -> text(entry, "token"), entry -> text(entry, "failure"), String::concat));
            for (String token : List.copyOf(pending.keySet())) {
                String failure = left.get(token);
                if (failure == null || !failure.isEmpty()) {
                    out.line(describe(requireNonNull(pending.remove(token)))
                            + (failure == null
                                    ? ": removed, unless its owner has come back"
                                    : ": not removed: " + Text.line(failure, 1000)));
                    status = failure == null ? status : 1;
                    deadline = Deadline.after(Clock.SYSTEM, PATIENCE);
                }
            }
            if (pending.isEmpty()) {
                return status;
            }
            if (deadline.hasPassed()) {
                throw new IllegalStateException(pending.size() + " of the entries are still there. "
                        + now.path("failures").path(0).asString("The operator has yet to come to them."));
            }
            Thread.sleep(200);
        }
    }

    private static String describe(JsonNode entry) {
        return Text.line(
                text(entry, "id") + " of " + text(entry, "owner") + " (" + text(entry, "ownerUid") + ")", 1000);
    }

    private static String text(JsonNode entry, String field) {
        return entry.path(field).asString("");
    }
}
