package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** OTLP over HTTP, in JSON. */
record OtlpFormat(Map<String, String> fields) implements HttpFormat {
    private static final int LARGE = 64 << 10;

    @Override
    public String contentType() {
        return "application/json";
    }

    /** A partial success names no record, so those that are likeliest to be rejected go alone. */
    @Override
    public boolean goesWith(Entry first, Entry next) {
        return first.body().length < LARGE && next.body().length < LARGE;
    }

    /** A collector answers 500 for what no retry mends, and 503 for what one may. */
    @Override
    public void judge(Answer answer, int records) throws IOException, Sink.Refusal {
        long rejected = answer.json().at("/partialSuccess/rejectedLogRecords").asLong(0);
        if (answer.status() / 100 == 2 && rejected > 0) {
            throw new Sink.PartlyTaken(
                    "the collector rejected it: "
                            + answer.quote().apply(Facts.text(answer.json(), "/partialSuccess/errorMessage")),
                    rejected);
        }
        if (answer.status() == 500) {
            throw new Sink.Refusal(answer.message(), Sink.Ground.UNKNOWN);
        }
        HttpFormat.super.judge(answer, records);
    }

    @Override
    public byte[] body(List<Entry> batch) {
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
                    .put("timeUnixNano", HttpFormat.nanos(facts.happened()))
                    .put("observedTimeUnixNano", HttpFormat.nanos(entry.time()))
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
        return Json.bytes(request);
    }

    private static void attributes(Map<String, String> values, ObjectNode holder) {
        ArrayNode attributes = holder.putArray("attributes");
        new TreeMap<>(values).forEach((key, value) -> {
            if (!value.isEmpty()) {
                attributes.addObject().put("key", key).putObject("value").put("stringValue", value);
            }
        });
    }
}
