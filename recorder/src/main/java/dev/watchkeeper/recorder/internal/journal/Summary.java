package dev.watchkeeper.recorder.internal.journal;

import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A record in words. */
public final class Summary {
    private Summary() {}

    public static String object(Entry entry) {
        return entry.isGap()
                ? entry.kind()
                : entry.subject().kind() + "/" + entry.subject().name();
    }

    public static String type(Entry entry) {
        return entry.isEvent() && !entry.isGap() ? "EVENT" : entry.type();
    }

    public static String line(Entry entry) {
        return Stream.of(type(entry), entry.namespace(), object(entry), what(entry, Facts.of(entry)))
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining(" "));
    }

    public static String what(Entry entry, Facts facts) {
        JsonNode record = facts.record();
        UnaryOperator<String> text = pointer -> Facts.text(record, pointer);
        List<String> names = Stream.concat(
                        record.path("managers").valueStream().map(JsonNode::asString),
                        Stream.of("an author who is not known")
                                .filter(unused -> record.path("unknownAuthor").asBoolean(false)))
                .toList();
        UnaryOperator<String> by = deed -> names.isEmpty()
                ? ""
                : " (" + deed + String.join(entry.type().equals("UPDATED") ? ", and by " : " or ", names) + ")";
        String what;
        if (entry.isGap()) {
            what = text.apply("/reason") + ", from " + text.apply("/from") + " to " + text.apply("/to");
        } else if (entry.isEvent()) {
            what = text.apply("/object/type") + " " + facts.reason() + ": " + facts.message()
                    + (record.path("count").asLong(1) > 1 ? " (x" + text.apply("/count") + ")" : "");
        } else if (entry.type().equals("DELETED")) {
            what = cause(text.apply("/cause")) + by.apply("last changed by ");
        } else {
            what = Changes.describe(record.path("changes"))
                    + by.apply(entry.type().equals("ADDED") ? "made by " : "by ");
        }
        String doubt = Stream.of(
                        record.path("inferred").asBoolean(false) ? "inferred" : "",
                        record.has("after")
                                ? "between " + seconds(text.apply("/after")) + " and " + seconds(text.apply("/time"))
                                : "")
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining(", "));
        return ((doubt.isEmpty() ? "" : "(" + doubt + ") ") + what.strip()).strip();
    }

    private static String seconds(String time) {
        return time.replaceFirst("\\.\\d+", "");
    }

    /** Of a deletion; empty for a plain one. */
    public static String cause(String cause) {
        return Map.of("LEFT_SCOPE", "left the selector", "UNKNOWN", "deleted, or left the selector")
                .getOrDefault(cause, "");
    }
}
