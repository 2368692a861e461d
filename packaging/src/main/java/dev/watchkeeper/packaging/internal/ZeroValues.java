package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Schemas;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The API server leaves a CRD's zero values out of its answer, so Argo CD would see a difference for ever. */
public final class ZeroValues {
    private static final Set<String> OMITTED = Set.of(
            "priority",
            "deprecated",
            "description",
            "format",
            "title",
            "pattern",
            "nullable",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "uniqueItems",
            "message",
            "messageExpression",
            "fieldPath",
            "preserveUnknownFields",
            Schemas.EMBEDDED,
            Schemas.INT_OR_STRING);

    private static final Set<String> USERS_VALUES = Set.of("default", "enum", "example", "metadata");

    private ZeroValues() {}

    public static void removeFrom(JsonNode node) {
        if (!(node instanceof ObjectNode object)) {
            node.forEach(ZeroValues::removeFrom);
            return;
        }
        object.properties()
                .removeIf(member -> OMITTED.contains(member.getKey())
                        && Json.text(member.getValue()).matches("0|false|\"\""));
        object.forEachEntry((name, value) -> {
            if (name.equals("properties")) {
                value.forEach(ZeroValues::removeFrom);
            } else if (!USERS_VALUES.contains(name)) {
                removeFrom(value);
            }
        });
    }
}
