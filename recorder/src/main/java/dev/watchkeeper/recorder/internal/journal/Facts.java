package dev.watchkeeper.recorder.internal.journal;

import dev.watchkeeper.transport.internal.json.Json;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/**
 * What a record is found by, read from its body, so that records of any release have it.
 *
 * @param happened an Event's own time, unless that is later than it was seen; otherwise when it was seen
 * @param owner as {@code Kind/name}; empty if there is none, or it is not known
 * @param labels of the object that it is about; null if they are not known
 */
public record Facts(
        JsonNode record,
        Instant happened,
        boolean warning,
        String reason,
        String owner,
        String node,
        @Nullable Map<String, String> labels) {
    public static Facts of(Entry entry) {
        JsonNode record = Json.tree(entry.body());
        JsonNode object = record.path("object");
        if (!entry.isEvent() || entry.isGap()) {
            JsonNode owner = object.at("/metadata/ownerReferences")
                    .valueStream()
                    .max(Comparator.comparing(each -> each.path("controller").asBoolean(false)))
                    .orElse(MissingNode.getInstance());
            return new Facts(
                    record,
                    entry.time(),
                    false,
                    "",
                    named(owner),
                    text(object, "/spec/nodeName"),
                    labels(object.at("/metadata/labels")));
        }
        Instant happened;
        try {
            happened = OffsetDateTime.parse(text(record, "/occurredAt")).toInstant();
        } catch (DateTimeException e) {
            happened = entry.time();
        }
        JsonNode labels = record.at("/involved/labels");
        return new Facts(
                record,
                happened.isAfter(entry.time()) ? entry.time() : happened,
                text(object, "/type").equals("Warning"),
                text(object, "/reason"),
                named(record.at("/involved/owner")),
                text(object, "/source/host") + text(object, "/deprecatedSource/host"),
                labels.isObject() ? labels(labels) : null);
    }

    /** An Event's, in either API. */
    public String message() {
        return text(record, "/object/message") + text(record, "/object/note");
    }

    public static String text(JsonNode node, String pointer) {
        JsonNode value = node.at(pointer);
        return value.isValueNode() && !value.isNull() ? value.asString("") : "";
    }

    private static String named(JsonNode owner) {
        return owner.isObject() ? text(owner, "/kind") + "/" + text(owner, "/name") : "";
    }

    public static Map<String, String> labels(JsonNode labels) {
        Map<String, String> map = new TreeMap<>();
        labels.forEachEntry((name, value) -> map.put(name, text(value, "")));
        return map;
    }
}
