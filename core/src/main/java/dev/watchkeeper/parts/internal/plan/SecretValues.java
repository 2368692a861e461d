package dev.watchkeeper.parts.internal.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.Base64;
import java.util.BitSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** The values of the Secrets that a plan has read or written, to be hidden wherever they were copied. Thread-safe. */
final class SecretValues {
    static final String HIDDEN = "(hidden)";

    /** A shorter value, such as a port or {@code true}, occurs in other text by chance. */
    private static final int SHORTEST = 6;

    private final Map<String, Set<String>> byBeginning = new ConcurrentHashMap<>();

    void add(JsonNode secret) {
        for (JsonNode encoded : secret.path("data")) {
            try {
                String plain = new String(Base64.getDecoder().decode(encoded.asString("")), UTF_8).strip();
                if (plain.length() >= SHORTEST) {
                    add(plain);
                    add(encoded.asString());
                }
            } catch (IllegalArgumentException notBase64) {
                add(encoded.asString(""));
            }
        }
    }

    private void add(String value) {
        if (value.length() >= SHORTEST) {
            byBeginning
                    .computeIfAbsent(value.substring(0, SHORTEST), unused -> ConcurrentHashMap.newKeySet())
                    .add(value);
        }
    }

    String hideIn(String text) {
        var secret = new BitSet();
        for (int at = 0; at + SHORTEST <= text.length(); at++) {
            for (String value : byBeginning.getOrDefault(text.substring(at, at + SHORTEST), Set.of())) {
                if (text.startsWith(value, at)) {
                    secret.set(at, at + value.length());
                }
            }
        }
        var shown = new StringBuilder();
        int from = 0;
        for (int at = secret.nextSetBit(0); at >= 0; at = secret.nextSetBit(from)) {
            shown.append(text, from, at).append(HIDDEN);
            from = secret.nextClearBit(at);
        }
        return shown.append(text, from, text.length()).toString();
    }

    JsonNode hideIn(JsonNode value) {
        if (value.isObject()) {
            ObjectNode shown = Json.object();
            value.forEachEntry((name, inner) -> shown.set(name, hideIn(inner)));
            return shown;
        }
        if (value.isArray()) {
            return Json.object()
                    .arrayNode()
                    .addAll(value.valueStream().map(this::hideIn).toList());
        }
        return value.isString() ? StringNode.valueOf(hideIn(value.asString())) : value;
    }
}
