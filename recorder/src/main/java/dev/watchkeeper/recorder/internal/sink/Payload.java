package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.journal.Summary;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/**
 * The form in which a sink gets its records.
 *
 * @param fields added to each record, under {@code fields}
 * @param template for {@link Format#TEMPLATE}
 */
public record Payload(Format format, Map<String, String> fields, JsonNode template) {

    private static final Pattern PLACEHOLDER = Pattern.compile("\\{\\{\\s*([^{}]*?)\\s*}}");
    private static final Set<String> ROOTS = Set.of(
            "id",
            "time",
            "type",
            "apiVersion",
            "kind",
            "namespace",
            "name",
            "uid",
            "resourceVersion",
            "inferred",
            "cause",
            "changes",
            "managers",
            "count",
            "delta",
            "occurredAt",
            "involved",
            "object",
            "fields",
            "reason",
            "from",
            "to",
            "summary");

    public static final Payload LINES = new Payload(Format.JSONL, Map.of(), MissingNode.getInstance());

    /** All but the first are for HTTP. */
    public enum Format {
        JSONL,
        OTLP,
        LOKI,
        ELASTICSEARCH,
        TEMPLATE
    }

    public Payload {
        if ((format == Format.TEMPLATE) == template.isMissingNode()) {
            throw new IllegalArgumentException("a template and the format 'template' need each other");
        }
        fields.keySet().stream()
                .filter(name -> !name.matches(format == Format.LOKI ? "[A-Za-z]\\w*" : "[\\w./-]+"))
                .findFirst()
                .ifPresent(name -> {
                    throw new IllegalArgumentException("'" + name + "' cannot be the name of a field in this format");
                });
        PLACEHOLDER
                .matcher(template.isMissingNode() ? "" : Json.text(template))
                .results()
                .map(found -> found.group(1))
                .filter(path -> !ROOTS.contains(path.split("\\.", -1)[0]))
                .findFirst()
                .ifPresent(path -> {
                    throw new IllegalArgumentException("the template's {{" + path
                            + "}} is no field of a record, as {{summary}} and {{involved.name}} are");
                });
    }

    Entry withFields(Entry entry) {
        return fields.isEmpty()
                ? entry
                : entry.withBody(Json.bytes(((ObjectNode) Json.tree(entry.body())).putPOJO("fields", fields)));
    }

    String contentType() {
        return format == Format.JSONL || format == Format.ELASTICSEARCH ? "application/x-ndjson" : "application/json";
    }

    /** {@code journal} tells this journal's ids from another's. A template takes one record. */
    byte[] body(List<Entry> batch, String journal) {
        return switch (format) {
            case JSONL -> Entry.lines(batch);
            case OTLP -> Json.bytes(otlp(batch));
            case LOKI -> Json.bytes(loki(batch));
            case ELASTICSEARCH ->
                batch.stream()
                        .map(entry -> bulkItem(entry, journal))
                        .collect(Collectors.joining())
                        .getBytes(UTF_8);
            case TEMPLATE ->
                Json.bytes(fill(
                        template,
                        ((ObjectNode) Json.tree(batch.get(0).json())).put("summary", Summary.line(batch.get(0)))));
        };
    }

    private JsonNode otlp(List<Entry> batch) {
        ObjectNode request = Json.object();
        ObjectNode resource = request.putArray("resourceLogs").addObject();
        Map<String, String> identity = new TreeMap<>(Map.of("service.name", "watchkeeper"));
        identity.putAll(fields);
        attributes(identity, resource.putObject("resource"));
        ArrayNode logs = resource.putArray("scopeLogs").addObject().putArray("logRecords");
        for (Entry entry : batch) {
            Facts facts = Facts.of(entry);
            boolean warning = facts.warning() || entry.isGap();
            ObjectNode log = logs.addObject()
                    .put("timeUnixNano", nanos(facts.happened()))
                    .put("observedTimeUnixNano", nanos(entry.time()))
                    .put("severityNumber", warning ? 13 : 9)
                    .put("severityText", warning ? "WARN" : "INFO");
            log.putObject("body").put("stringValue", new String(entry.json(), UTF_8));
            attributes(
                    Map.of(
                            "k8s.namespace.name",
                            entry.namespace(),
                            "k8s.object.kind",
                            entry.subject().kind(),
                            "k8s.object.name",
                            entry.subject().name(),
                            "k8s.event.reason",
                            facts.reason()),
                    log);
        }
        return request;
    }

    private static void attributes(Map<String, String> values, ObjectNode holder) {
        ArrayNode attributes = holder.putArray("attributes");
        new TreeMap<>(values).forEach((key, value) -> {
            if (!value.isEmpty()) {
                attributes.addObject().put("key", key).putObject("value").put("stringValue", value);
            }
        });
    }

    /** By the time when each was seen, as Loki refuses a line that is much older than its stream's newest. */
    private JsonNode loki(List<Entry> batch) {
        ObjectNode request = Json.object();
        ArrayNode streams = request.putArray("streams");
        Map<List<String>, ArrayNode> lines = new HashMap<>();
        for (Entry entry : batch) {
            lines.computeIfAbsent(List.of(entry.kind(), entry.namespace()), unused -> {
                        ObjectNode stream = streams.addObject();
                        ObjectNode labels = stream.putObject("stream")
                                .put("job", "watchkeeper")
                                .put("kind", entry.kind())
                                .put("namespace", entry.namespace());
                        fields.forEach(labels::put);
                        labels.removeIf(value -> value.asString().isEmpty());
                        return stream.putArray("values");
                    })
                    .addArray()
                    .add(nanos(entry.time()))
                    .add(new String(entry.json(), UTF_8));
        }
        return request;
    }

    /** Objects, changes and labels go as text, or their many names and types would break the index's mapping. */
    private static String bulkItem(Entry entry, String journal) {
        var document = (ObjectNode) Json.tree(entry.json());
        Facts facts = Facts.of(entry);
        for (ObjectNode holder :
                List.of(document, document.get("involved") instanceof ObjectNode involved ? involved : Json.object())) {
            Stream.of("object", "changes", "labels")
                    .filter(holder::has)
                    .forEach(name -> holder.put(name, Json.text(holder.get(name))));
        }
        document.put("@timestamp", facts.happened().toString()).put("message", Summary.line(entry));
        if (entry.isEvent() && !entry.isGap()) {
            document.put("reason", facts.reason()).put("warning", facts.warning());
        }
        return "{\"create\":{\"_id\":\"" + journal + "-" + entry.id() + (entry.isGap() ? "-gap" : "") + "\"}}\n"
                + Json.text(document) + "\n";
    }

    private static JsonNode fill(JsonNode part, JsonNode record) {
        if (part.isString()) {
            return StringNode.valueOf(PLACEHOLDER.matcher(part.asString()).replaceAll(found -> {
                JsonNode value = record.at("/" + found.group(1).replace('.', '/'));
                return Matcher.quoteReplacement(
                        inert(Text.shorten(value.isContainer() ? Json.text(value) : Facts.text(value, ""), 2000)));
            }));
        }
        JsonNode copy = part.deepCopy();
        if (copy.isContainer()) {
            FieldPath.MEMBERS.edit(copy, member -> fill(member, record));
        }
        return copy;
    }

    /** Chat services read angle brackets, {@code @name} and {@code [text](url)} as mentions and links. */
    private static String inert(String text) {
        return text.replace("&", "&amp;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replace("@", "@\u200b")
                .replace("](", "]\u200b(");
    }

    private static String nanos(Instant time) {
        return Math.max(1, time.toEpochMilli()) + "000000";
    }
}
