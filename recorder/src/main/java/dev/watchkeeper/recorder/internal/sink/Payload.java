package dev.watchkeeper.recorder.internal.sink;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.transport.internal.json.Json;
import java.net.URI;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * The form in which a sink gets its records.
 *
 * @param fields added to each record, under {@code fields}
 * @param template for {@link Format#TEMPLATE}
 */
public record Payload(
        Format format, Map<String, String> fields, @Nullable Template template) {
    public static final Payload LINES = new Payload(Format.JSONL, Map.of(), null);

    /** All but the first are for HTTP. */
    public enum Format {
        JSONL,
        OTLP,
        LOKI,
        ELASTICSEARCH,
        TEMPLATE
    }

    public Payload {
        if ((format == Format.TEMPLATE) == (template == null)) {
            throw new IllegalArgumentException("a template and the format 'template' need each other");
        }
        fields.keySet().stream()
                .filter(name -> !name.matches(format == Format.LOKI ? "[A-Za-z]\\w*" : "[\\w./-]+"))
                .findFirst()
                .ifPresent(name -> {
                    throw new IllegalArgumentException("'" + name + "' cannot be the name of a field in this format");
                });
    }

    Entry withFields(Entry entry) {
        return fields.isEmpty()
                ? entry
                : entry.withBody(Json.bytes(((ObjectNode) Json.tree(entry.body())).putPOJO("fields", fields)));
    }

    HttpFormat over(URI uri, String journal) {
        return switch (format) {
            case JSONL -> new HttpFormat() {};
            case OTLP -> new OtlpFormat(fields);
            case LOKI -> new LokiFormat(fields);
            case ELASTICSEARCH -> new BulkFormat(uri, journal);
            case TEMPLATE -> requireNonNull(template);
        };
    }
}
