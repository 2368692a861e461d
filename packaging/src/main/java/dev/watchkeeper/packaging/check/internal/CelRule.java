package dev.watchkeeper.packaging.check.internal;

import dev.watchkeeper.webhook.internal.Schemas;
import java.util.List;
import tools.jackson.databind.JsonNode;

/**
 * One of a schema's {@code x-kubernetes-validations}.
 *
 * @param optionalOldSelf whether a rule about edits is also checked when there is no earlier value
 */
record CelRule(String text, boolean optionalOldSelf) {
    static List<CelRule> allOf(JsonNode schema) {
        return schema.path("x-kubernetes-validations")
                .valueStream()
                .map(rule -> new CelRule(rule.path("rule").asString(""), Schemas.is("optionalOldSelf", rule)))
                .toList();
    }

    boolean judgesEdits() {
        return text.contains("oldSelf");
    }

    @Override
    public String toString() {
        return text.replaceAll("\\s+", " ").strip();
    }
}
