package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cli.io.internal.ObjectState;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.recorder.internal.journal.Changes;
import dev.watchkeeper.recorder.internal.journal.Summary;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Prints changes. In JSON Lines, objects are copied as bytes and never decoded. */
final class ChangePrinter {
    private static final List<Integer> WIDTHS = List.of(7, 16, 40, 8);

    enum Format {
        TABLE,
        WIDE,
        JSONL,
        JSON,
        YAML,
        NAME
    }

    private final Output out;
    private final Format format;
    private final boolean diff;
    private final boolean severalKinds;
    private boolean headed;

    ChangePrinter(Output out, Format format, boolean diff, boolean severalKinds) {
        this.out = out;
        this.format = format;
        this.diff = diff;
        this.severalKinds = severalKinds;
    }

    synchronized void print(Kind<?> kind, Change<?> change) throws IOException {
        ObjectNode fields = fields(kind, change);
        Snapshot<?> object = change instanceof Change.OfObject<?> about ? about.object() : null;
        if (diff && change instanceof Change.Updated<?> update) {
            fields.set("changes", new Changes(tree(update.previous()), tree(update.object())).json());
        }
        switch (format) {
            case TABLE, WIDE ->
                row(fields, object != null && format == Format.WIDE ? tree(object) : MissingNode.getInstance());
            case JSONL -> {
                String line = Json.text(fields);
                out.line(
                        object == null
                                ? line
                                : line.substring(0, line.length() - 1) + ",\"object\":"
                                        + new String(object.json(), UTF_8) + "}");
            }
            case NAME -> {
                if (object != null) {
                    out.line(Text.line(
                            (kind.name().toLowerCase(Locale.ROOT) + "." + kind.group()).replaceFirst("\\.$", "") + "/"
                                    + object.name(),
                            1000));
                }
            }
            case JSON -> out.line((object == null ? fields : fields.set("object", tree(object))).toPrettyString());
            case YAML -> out.yaml(object == null ? fields : fields.set("object", tree(object)));
        }
    }

    /** One object that is nested too deeply must not stop the rest. */
    private static JsonNode tree(Snapshot<?> object) {
        try {
            return JsonMapper.shared().readTree(object.json());
        } catch (JacksonException e) {
            return Json.object().put("unreadable", "it is nested too deeply; -o jsonl prints it");
        }
    }

    private static ObjectNode fields(Kind<?> kind, Change<?> change) {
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
            return start(kind, "SYNCED").put("objects", synced.objects());
        }
        var gap = (Change.Gap<?>) change;
        ObjectNode fields = start(kind, "GAP")
                .put("reason", gap.reason())
                .put("from", gap.from().toString())
                .put("to", gap.to().toString());
        return gap.namespace().isEmpty() ? fields : fields.put("namespace", gap.namespace());
    }

    private static ObjectNode start(Kind<?> kind, String type) {
        return Json.object()
                .put("type", type)
                .put("apiVersion", kind.apiVersion())
                .put("kind", kind.name());
    }

    private static ObjectNode about(String type, Snapshot<?> object, boolean inferred) {
        return start(object.kind(), type)
                .put("namespace", object.namespace())
                .put("name", object.name())
                .put("uid", object.uid())
                .put("resourceVersion", object.resourceVersion())
                .put("inferred", inferred);
    }

    private void row(JsonNode fields, JsonNode object) throws IOException {
        if (!headed) {
            out.row(WIDTHS, "TYPE", "NAMESPACE", "NAME", "VERSION", "NOTE");
            headed = true;
        }
        UnaryOperator<String> text = name -> fields.path(name).asString("");
        String note = switch (text.apply("type")) {
            case "SYNCED" -> "objects: " + text.apply("objects");
            case "GAP" -> text.apply("reason") + ", from " + text.apply("from") + " to " + text.apply("to");
            default ->
                ((fields.path("inferred").asBoolean(false) ? "inferred " : "") + Summary.cause(text.apply("cause")))
                        .strip();
        };
        out.row(
                WIDTHS,
                text.apply("type"),
                text.apply("namespace"),
                severalKinds
                        ? (text.apply("kind").toLowerCase(Locale.ROOT) + "/" + text.apply("name"))
                                .replaceFirst("/$", "")
                        : text.apply("name"),
                text.apply("resourceVersion"),
                Stream.of(
                                note,
                                ObjectState.of(object),
                                object.at("/spec/nodeName").isString()
                                        ? "on " + object.at("/spec/nodeName").asString()
                                        : "",
                                Changes.describe(fields.path("changes")))
                        .filter(part -> !part.isEmpty())
                        .collect(Collectors.joining("  ")));
    }
}
