package dev.watchkeeper.recorder.internal.journal;

import dev.watchkeeper.transport.internal.json.Json;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Who has changed an object, as far as its {@code managedFields} prove it. A write that sets a field takes that field
 * and renews its manager's time. An update that only removes a field leaves no trace, so it has no known author.
 *
 * @param someUnknown whether some of the changes are not known to be theirs
 */
public record Authors(List<String> names, boolean someUnknown) {
    /** Of one update. {@code isOneWrite} is false if its states may lie several writes apart. */
    public static Authors of(Changes changes, JsonNode entriesBefore, JsonNode entries, boolean isOneWrite) {
        Set<JsonNode> oldStamps =
                entriesBefore.valueStream().map(Authors::stamp).collect(Collectors.toSet());
        List<JsonNode> renewed = entries.valueStream()
                .filter(entry -> !oldStamps.contains(stamp(entry)))
                .toList();
        if (isOneWrite && !entriesBefore.isEmpty() && renewed.size() == 1) {
            // What someone else still holds was changed by admission, or only its digest differs.
            return new Authors(
                    namesOf(renewed.stream()),
                    changes.fields().stream()
                            .anyMatch(field -> !field.holders().isEmpty()
                                    && !field.holders().contains(renewed.get(0))));
        }
        // Times are to the second, so a second write within one renews nothing.
        String newest = entries.valueStream()
                .map(Authors::time)
                .max(Comparator.naturalOrder())
                .orElse("");
        List<JsonNode> writers = !renewed.isEmpty()
                ? renewed
                : entries.valueStream()
                        .filter(entry -> time(entry).equals(newest))
                        .toList();
        List<List<JsonNode>> byField = changes.fields().stream()
                .map(field -> field.holders().stream().filter(writers::contains).toList())
                // Of several that share a field, nobody knows which has set it.
                .map(holders -> namesOf(holders.stream()).size() == 1 ? holders : List.<JsonNode>of())
                .toList();
        List<String> names = namesOf(byField.stream().flatMap(List::stream));
        return new Authors(names, byField.stream().anyMatch(List::isEmpty) && !(isOneWrite && names.size() == 1));
    }

    /**
     * Those whose entries are as old as the object. The server's clock may pass a second in between, but in an object
     * that is not {@code asCreated} such an entry may be a later writer's.
     */
    public static List<String> makers(JsonNode entries, String created, boolean asCreated) {
        String latest = created.isEmpty()
                ? ""
                : Instant.parse(created).plusSeconds(asCreated ? 1 : 0).toString();
        String first = entries.valueStream()
                .map(Authors::time)
                .filter(time -> !time.isEmpty() && time.compareTo(latest) <= 0)
                .min(Comparator.naturalOrder())
                .orElse("never");
        return namesOf(entries.valueStream().filter(entry -> time(entry).equals(first) && !entry.has("subresource")));
    }

    /** Whether more has changed than the status, and than what a deletion does to the metadata. */
    public static boolean isEdit(Changes changes) {
        return changes.fields().stream()
                .filter(field -> !field.path().matches("/status(/.*)?|/metadata/(deletion|finalizers).*"))
                // A write of the status may set annotations too, as a Deployment's revision.
                .anyMatch(field -> field.holders().isEmpty()
                        || field.holders().stream()
                                .anyMatch(entry ->
                                        !Facts.text(entry, "/subresource").equals("status")));
    }

    private static List<String> namesOf(Stream<JsonNode> entries) {
        return entries.map(entry -> Facts.text(entry, "/manager"))
                .distinct()
                .sorted()
                .toList();
    }

    private static String time(JsonNode entry) {
        return Facts.text(entry, "/time");
    }

    private static JsonNode stamp(JsonNode entry) {
        return Json.object().setAll((ObjectNode) entry).without("fieldsV1");
    }
}
