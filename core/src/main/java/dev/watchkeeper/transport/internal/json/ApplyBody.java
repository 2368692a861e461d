package dev.watchkeeper.transport.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/**
 * Writes the body of a server-side apply. The server reads it as YAML, of which JSON is not quite a subset: YAML folds
 * or refuses some characters that JSON leaves bare, refuses escaped surrogates, and limits the length of a key.
 */
public final class ApplyBody {
    /** YAML looks 1,024 characters ahead for a key's colon. A longer key has to be announced with a question mark. */
    private static final int LONGEST_PLAIN_KEY = 1000;

    private ApplyBody() {}

    public static byte[] encode(JsonNode object) {
        var out = new StringBuilder(1024);
        value(object, out);
        return out.toString().getBytes(UTF_8);
    }

    private static void value(JsonNode node, StringBuilder out) {
        String separator = "";
        if (node.isObject()) {
            out.append('{');
            for (Map.Entry<String, JsonNode> member : node.properties()) {
                int start = out.append(separator).length();
                string(member.getKey(), out);
                if (out.length() - start > LONGEST_PLAIN_KEY) {
                    out.insert(start, "? ").append(' ');
                }
                value(member.getValue(), out.append(": "));
                separator = ",";
            }
            out.append('}');
        } else if (node.isArray()) {
            out.append('[');
            for (JsonNode element : node) {
                value(element, out.append(separator));
                separator = ",";
            }
            out.append(']');
        } else if (node.isString()) {
            string(node.stringValue(), out);
        } else {
            out.append(node.isNumber() || node.isBoolean() ? node.asString() : Json.text(node));
        }
    }

    private static void string(String text, StringBuilder out) {
        out.append('"');
        for (int i = 0; i < text.length(); ) {
            int point = text.codePointAt(i);
            i += Character.charCount(point);
            if (point == '"' || point == '\\') {
                out.append('\\').append((char) point);
            } else if (point == '\n') {
                out.append("\\n");
            } else if (needsEscape(point)) {
                out.append("\\u").append(HexFormat.of().toHexDigits((char) point));
            } else if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
                // Half a pair, for which the server's JSON parser stores the replacement character.
                out.appendCodePoint(0xFFFD);
            } else {
                out.appendCodePoint(point);
            }
        }
        out.append('"');
    }

    private static boolean needsEscape(int point) {
        return Character.isISOControl(point)
                || point == 0x2028
                || point == 0x2029
                || point == 0xFEFF
                || point == 0xFFFE
                || point == 0xFFFF;
    }
}
