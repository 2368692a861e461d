package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Summary;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.net.URI;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The bulk API of OpenSearch and Elasticsearch. An index takes each field's type from its first value, and refuses what
 * does not fit that.
 *
 * @param journal tells this journal's ids from another's, in records that have no key
 */
record BulkFormat(URI uri, String journal) implements HttpFormat {
    private static final Set<String> TIMES = Set.of("@timestamp", "time", "after", "occurredAt", "from", "to");
    private static final Pattern LIKE_A_DATE = Pattern.compile("\\d{4}[-/T]\\d.*", Pattern.DOTALL);

    @Override
    public byte[] body(List<Entry> batch) {
        var lines = new StringBuilder();
        for (Entry entry : batch) {
            ObjectNode document = document(entry);
            String id = document.path("key").asString(journal + "-" + entry.id() + (entry.isGap() ? "-gap" : ""));
            lines.append("{\"create\":{\"_id\":\"")
                    .append(id)
                    .append("\"}}\n")
                    .append(Json.text(document))
                    .append('\n');
        }
        return lines.toString().getBytes(UTF_8);
    }

    /** Objects, changes and labels go as text, or their many names and types would break the mapping. */
    private static ObjectNode document(Entry entry) {
        var document = (ObjectNode) Json.tree(entry.json());
        Facts facts = Facts.of(entry);
        for (ObjectNode holder :
                List.of(document, document.get("involved") instanceof ObjectNode involved ? involved : Json.object())) {
            Stream.of("object", "changes", "labels")
                    .filter(holder::has)
                    .forEach(name -> holder.put(name, Json.text(holder.get(name))));
        }
        if (document.get("fields") instanceof ObjectNode fields) {
            // A dot makes an object of what is before it, and no name can be both an object and a value.
            List<String> names = List.copyOf(fields.propertyNames());
            names.stream()
                    .filter(name -> name.matches("\\..*|.*\\.|.*\\.\\..*")
                            || names.stream().anyMatch(other -> name.startsWith(other + ".")))
                    .forEach(name -> fields.set(name.replace('.', '_'), fields.remove(name)));
        }
        document.put("@timestamp", facts.happened().toString()).put("message", Summary.line(entry));
        return entry.isEvent() && !entry.isGap()
                ? document.put("reason", facts.reason()).put("warning", facts.warning())
                : document;
    }

    /**
     * Declares as text each field whose value would be taken for a date. Where it has a type already, this changes
     * nothing.
     */
    @Override
    public void prepare(List<Entry> batch, SideRequests receiver) throws IOException, InterruptedException {
        ObjectNode mapping = Json.object();
        Set<String> misleading = new TreeSet<>();
        batch.forEach(entry ->
                document(entry).remove(TIMES).forEachEntry((name, value) -> findDates(name, value, misleading)));
        for (String field : misleading) {
            mapping.putObject("properties")
                    .putObject(field)
                    .put("type", "text")
                    .putObject("fields")
                    .putObject("keyword")
                    .put("type", "keyword")
                    .put("ignore_above", 256);
            String index = uri.toString().replaceFirst("/_bulk/?(\\?.*)?$", "");
            if (receiver.put(URI.create(index + "/_mapping"), mapping) == 404) {
                receiver.put(URI.create(index), Json.object().set("mappings", mapping));
            }
        }
    }

    private static void findDates(String path, JsonNode value, Set<String> found) {
        value.forEachEntry((name, inner) -> findDates(path + "." + name, inner, found));
        if ((value.isArray() ? value.valueStream() : Stream.of(value))
                .anyMatch(each ->
                        each.isString() && LIKE_A_DATE.matcher(each.asString()).matches())) {
            found.add(path);
        }
    }

    /**
     * A conflict is a repeat of what the index already holds, so a batch can be sent again for the sake of one item.
     */
    @Override
    public void judge(Answer answer, int records) throws IOException, Sink.Refusal {
        HttpFormat.super.judge(answer, records);
        if (answer.status() / 100 != 2) {
            return;
        }
        JsonNode items = answer.json().path("items");
        if (items.size() != records) {
            throw new IOException("the answer is not that of a bulk request; the URL should end in /INDEX/_bulk");
        }
        JsonNode worst = items.valueStream()
                .map(item -> item.path("create"))
                .filter(item -> item.path("status").asInt(0) / 100 != 2
                        && item.path("status").asInt(0) != 409)
                .min(Comparator.comparing(item -> item.path("status").asInt(0) == 400))
                .orElse(null);
        if (worst != null) {
            String message = "the index answered " + Facts.text(worst, "/status") + ": "
                    + answer.quote().apply(Facts.text(worst, "/error/type") + " " + Facts.text(worst, "/error/reason"));
            if (worst.path("status").asInt(0) == 400) {
                throw new Sink.Refusal(message, Sink.Ground.UNKNOWN);
            }
            throw new IOException(message);
        }
    }
}
