package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Loki's push API. A 400 may have stored the other lines, and a line that comes again is dropped as a repeat, unless it
 * is an hour behind its stream by then. So one push spans far less than that, and can safely be halved and sent again.
 */
record LokiFormat(Map<String, String> fields) implements HttpFormat {
    private static final Duration LONGEST_PUSH = Duration.ofMinutes(15);
    private static final Pattern OF_LINE = Pattern.compile("(?i)too far behind|too old|out of order|max entry size");

    static boolean areClose(Entry first, Entry next) {
        return Duration.between(first.time(), next.time()).abs().compareTo(LONGEST_PUSH) < 0;
    }

    @Override
    public boolean goesWith(Entry first, Entry next) {
        return areClose(first, next);
    }

    @Override
    public String contentType() {
        return "application/json";
    }

    @Override
    public void judge(Answer answer, int records) throws IOException, Sink.Refusal {
        if (answer.status() == 400 && OF_LINE.matcher(answer.message()).find()) {
            throw new Sink.Refusal(answer.message(), Sink.Ground.OF_RECORD);
        }
        HttpFormat.super.judge(answer, records);
    }

    /** By the time when each was seen, which only rises. */
    @Override
    public byte[] body(List<Entry> batch) {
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
                    .add(HttpFormat.nanos(entry.time()))
                    .add(new String(entry.json(), UTF_8));
        }
        return Json.bytes(request);
    }
}
