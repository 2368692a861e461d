package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.util.RawValue;

/** Prints changes as a table or as JSON Lines. Objects are copied as bytes, never decoded. */
final class ChangePrinter {
    private static final List<Integer> WIDTHS = List.of(7, 16, 40, 8);

    private final Output out;
    private final Output.Format format;
    private final Kind<?> kind;
    private boolean headed;

    ChangePrinter(Output out, Output.Format format, Kind<?> kind) {
        this.out = out;
        this.format = format;
        this.kind = kind;
    }

    void print(Change<?> change) throws IOException {
        ObjectNode fields = fields(change);
        if (format == Output.Format.TABLE) {
            row(fields);
        } else if (change instanceof Change.OfObject<?> about) {
            out.line(Json.bytes(fields.putRawValue(
                    "object", new RawValue(new String(about.object().json(), UTF_8)))));
        } else {
            out.line(Json.bytes(fields));
        }
    }

    private ObjectNode fields(Change<?> change) {
        if (change instanceof Change.Added<?> added) {
            return about("ADDED", added.object(), added.inferred());
        }
        if (change instanceof Change.Updated<?> updated) {
            return about("UPDATED", updated.object(), updated.inferred());
        }
        if (change instanceof Change.Deleted<?> deleted) {
            return about("DELETED", deleted.object(), deleted.inferred())
                    .put("cause", deleted.cause().name());
        }
        if (change instanceof Change.Resynced<?> resynced) {
            return about("RESYNC", resynced.object(), false);
        }
        if (change instanceof Change.Synced<?> synced) {
            return start("SYNCED").put("objects", synced.objects());
        }
        var gap = (Change.Gap<?>) change;
        ObjectNode fields = start("GAP")
                .put("reason", gap.reason())
                .put("from", gap.from().toString())
                .put("to", gap.to().toString());
        return gap.namespace().isEmpty() ? fields : fields.put("namespace", gap.namespace());
    }

    private ObjectNode start(String type) {
        return Json.object()
                .put("type", type)
                .put("apiVersion", kind.apiVersion())
                .put("kind", kind.name());
    }

    private ObjectNode about(String type, Snapshot<?> object, boolean inferred) {
        return start(type)
                .put("namespace", object.namespace())
                .put("name", object.name())
                .put("uid", object.uid())
                .put("resourceVersion", object.resourceVersion())
                .put("inferred", inferred);
    }

    private void row(JsonNode fields) throws IOException {
        if (!headed) {
            out.row(WIDTHS, "TYPE", "NAMESPACE", "NAME", "VERSION", "NOTE");
            headed = true;
        }
        UnaryOperator<String> text = name -> fields.path(name).asString("");
        String note = switch (text.apply("type")) {
            case "SYNCED" -> "objects: " + text.apply("objects");
            case "GAP" -> text.apply("reason") + ", from " + text.apply("from") + " to " + text.apply("to");
            default ->
                ((fields.path("inferred").asBoolean(false) ? "inferred " : "") + explain(text.apply("cause"))).strip();
        };
        out.row(
                WIDTHS,
                text.apply("type"),
                text.apply("namespace"),
                text.apply("name"),
                text.apply("resourceVersion"),
                note);
    }

    static String explain(String cause) {
        return Map.of("LEFT_SCOPE", "left the selector", "UNKNOWN", "deleted, or left the selector")
                .getOrDefault(cause, "");
    }
}
