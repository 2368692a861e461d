package dev.watchkeeper.parts.internal.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Base64;
import java.util.BitSet;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** The values of the Secrets that a plan has read or written, to be hidden wherever they were copied. Thread-safe. */
final class SecretValues {
    static final String HIDDEN = "(hidden)";

    /** A shorter value, such as a port or {@code true}, occurs in other text by chance. */
    private static final int SHORTEST = 6;

    /** A long message loses its middle, so this much of a value's beginning or end is hidden too. */
    private static final int SHORTEST_PART = 32;

    private final Map<String, Set<String>> byBeginning = new ConcurrentHashMap<>();
    private final Map<String, Set<String>> byEnd = new ConcurrentHashMap<>();

    void add(JsonNode secret) {
        for (JsonNode encoded : secret.path("data")) {
            try {
                String plain = new String(Base64.getDecoder().decode(encoded.asString("")), UTF_8).strip();
                if (plain.length() >= SHORTEST) {
                    // A message has it on one line, or quoted.
                    String quoted = Json.text(StringNode.valueOf(plain));
                    Stream.of(
                                    plain,
                                    encoded.asString(),
                                    Text.line(plain, Integer.MAX_VALUE),
                                    quoted.substring(1, quoted.length() - 1))
                            .forEach(this::add);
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
            byEnd.computeIfAbsent(value.substring(value.length() - SHORTEST), unused -> ConcurrentHashMap.newKeySet())
                    .add(value);
        }
    }

    private BitSet secretIn(String text) {
        var secret = new BitSet();
        for (int at = 0; at + SHORTEST <= text.length(); at++) {
            String window = text.substring(at, at + SHORTEST);
            for (String value : byBeginning.getOrDefault(window, Set.of())) {
                secret.set(at, at + matching(text, at, value, 0, 1));
            }
            int end = at + SHORTEST;
            for (String value : byEnd.getOrDefault(window, Set.of())) {
                secret.set(end - matching(text, end - 1, value, value.length() - 1, -1), end);
            }
        }
        return secret;
    }

    /** How many characters agree from two positions on, in one direction; 0 if they are too few to count. */
    private static int matching(String text, int inText, String value, int inValue, int step) {
        int most = Math.min(value.length(), step > 0 ? text.length() - inText : inText + 1);
        int length = 0;
        while (length < most && text.charAt(inText + step * length) == value.charAt(inValue + step * length)) {
            length++;
        }
        return length >= Math.min(value.length(), SHORTEST_PART) ? length : 0;
    }

    String hideIn(String text) {
        return hideIn(text, hidden -> {});
    }

    private String hideIn(String text, Consumer<String> onHidden) {
        BitSet secret = secretIn(text);
        var shown = new StringBuilder();
        int from = 0;
        for (int at = secret.nextSetBit(0); at >= 0; at = secret.nextSetBit(from)) {
            shown.append(text, from, at).append(HIDDEN);
            from = secret.nextClearBit(at);
            onHidden.accept(text.substring(at, from));
        }
        return shown.append(text, from, text.length()).toString();
    }

    /** A field's value as it may be shown, and what has been hidden in it. */
    record Cleared(JsonNode shown, Set<String> hidden) {}

    Cleared clear(JsonNode value) {
        Set<String> hidden = new HashSet<>();
        return new Cleared(hideIn(value, hidden::add), hidden);
    }

    private JsonNode hideIn(JsonNode value, Consumer<String> onHidden) {
        if (value.isObject()) {
            ObjectNode shown = Json.object();
            value.forEachEntry((name, inner) -> shown.set(hideIn(name, onHidden), hideIn(inner, onHidden)));
            return shown;
        }
        if (value.isArray()) {
            return Json.object()
                    .arrayNode()
                    .addAll(value.valueStream()
                            .map(each -> hideIn(each, onHidden))
                            .toList());
        }
        String text = value.asString("");
        String shown = hideIn(text, onHidden);
        return shown.equals(text) ? value : StringNode.valueOf(shown);
    }
}
