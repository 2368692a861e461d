package dev.watchkeeper.recorder.internal.sink;

import com.google.re2j.Pattern;
import dev.watchkeeper.recorder.internal.journal.Changes;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Conditions that a record must all meet. Patterns match whole values, in linear time. */
public record Rule(Map<String, Pattern> fields, Map<String, Pattern> labels, long minCount) {
    /** The kind, the API version and the name are those of the object that a record is about. */
    public static final List<String> FIELDS =
            List.of("type", "reason", "message", "component", "apiVersion", "kind", "namespace", "name", "changed");

    boolean matches(Entry entry, Facts facts) {
        Map<String, String> own = facts.labels() != null
                ? facts.labels()
                : Facts.labels(facts.record().at("/object/metadata/labels"));
        return facts.record().path("count").asLong(0) >= minCount
                && labels.entrySet().stream()
                        .allMatch(label -> own.containsKey(label.getKey())
                                && label.getValue().matches(own.get(label.getKey())))
                && fields.entrySet().stream()
                        .allMatch(field -> values(field.getKey(), entry, facts)
                                .anyMatch(value -> field.getValue().matches(value)));
    }

    /** A record that is no Event has none of an Event's. */
    private static Stream<String> values(String field, Entry entry, Facts facts) {
        JsonNode record = facts.record();
        Function<Stream<String>, Stream<String>> ofEvent = values -> entry.isEvent() ? values : Stream.empty();
        return switch (field) {
            case "type" -> ofEvent.apply(Stream.of(Facts.text(record, "/object/type")));
            case "reason" -> ofEvent.apply(Stream.of(facts.reason()));
            case "message" -> ofEvent.apply(Stream.of(facts.message()));
            case "component" ->
                ofEvent.apply(Stream.of("/source/component", "/reportingComponent", "/reportingController")
                        .map(pointer -> Facts.text(record, "/object" + pointer)));
            case "apiVersion" -> Stream.of(entry.subject().apiVersion());
            case "kind" -> Stream.of(entry.subject().kind());
            case "name" -> Stream.of(entry.subject().name());
            case "namespace" -> Stream.of(entry.namespace());
            default ->
                record.path("changes")
                        .valueStream()
                        .flatMap(change -> Stream.of(Facts.text(change, "/path"), Changes.dotted(change)));
        };
    }
}
