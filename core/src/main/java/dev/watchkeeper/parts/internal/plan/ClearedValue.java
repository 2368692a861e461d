package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashSet;
import java.util.Set;
import java.util.function.UnaryOperator;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** A field's value as a plan may show it, and what has been hidden in it. */
record ClearedValue(JsonNode shown, Set<String> hidden) {
    static ClearedValue of(JsonNode value, SecretValues secrets) {
        Set<String> hidden = new HashSet<>();
        return new ClearedValue(hideIn(value, text -> secrets.hideIn(text, hidden::add)), hidden);
    }

    private static JsonNode hideIn(JsonNode value, UnaryOperator<String> hide) {
        if (value.isObject()) {
            ObjectNode shown = Json.object();
            value.forEachEntry((name, inner) -> shown.set(hide.apply(name), hideIn(inner, hide)));
            return shown;
        }
        if (value.isArray()) {
            return Json.object()
                    .arrayNode()
                    .addAll(value.valueStream().map(each -> hideIn(each, hide)).toList());
        }
        String text = value.asString("");
        String shown = hide.apply(text);
        return shown.equals(text) ? value : StringNode.valueOf(shown);
    }
}
