package dev.watchkeeper.webhook;

import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.JsonNode;

/**
 * A JSON value that has not been parsed. A tree takes up to thirty times the room of its text, so a review is taken
 * apart by position, and only what is needed becomes one.
 */
final class RawJson {
    static final RawJson MISSING = new RawJson(new byte[0], 0, 0);
    private static final JsonFactory PARSERS = new JsonFactory();

    private final byte[] json;
    private final int from;
    private final int to;

    RawJson(byte[] json) {
        this(json, 0, json.length);
    }

    private RawJson(byte[] json, int from, int to) {
        this.json = json;
        this.from = from;
        this.to = to;
    }

    int length() {
        return to - from;
    }

    boolean isObject() {
        return to > from && json[from] == '{';
    }

    byte[] bytes() {
        return Arrays.copyOfRange(json, from, to);
    }

    JsonNode tree() {
        return Json.tree(new ByteArrayInputStream(json, from, length()));
    }

    /** Empty for anything but a short string. */
    String text() {
        return length() > 0 && length() < 1000 && json[from] == '"' ? tree().asString() : "";
    }

    boolean isSameAs(RawJson other) {
        return Arrays.equals(json, from, to, other.json, other.from, other.to);
    }

    /** The members of these names, and {@link #MISSING} for any other. */
    Function<String, RawJson> members(String... names) {
        Map<String, RawJson> found = new HashMap<>();
        List<String> wanted = List.of(names);
        forEach((name, value) -> {
            if (wanted.contains(name)) {
                found.put(name, value);
            }
        });
        return name -> found.getOrDefault(name, MISSING);
    }

    Map<String, RawJson> allMembers() {
        Map<String, RawJson> found = new LinkedHashMap<>();
        forEach(found::put);
        return found;
    }

    /** Each member of an object, or each element of an array under the empty name. */
    void forEach(BiConsumer<String, RawJson> action) {
        try (JsonParser parser = parser()) {
            JsonToken token = parser.nextToken();
            token = token != null && token.isStructStart() ? parser.nextToken() : null;
            while (token != null && !token.isStructEnd()) {
                String name = "";
                if (token == JsonToken.PROPERTY_NAME) {
                    name = parser.currentName();
                    parser.nextToken();
                }
                int start = position(parser);
                token = parser.skipChildren().nextToken();
                int end = position(parser);
                while (json[end - 1] == ',' || Character.isWhitespace(json[end - 1])) {
                    end--;
                }
                action.accept(name, new RawJson(json, start, end));
            }
        }
    }

    /** About how many bytes of heap it takes as a tree, or as maps and lists, beyond its text. */
    long cost() {
        long cost = 0;
        try (JsonParser parser = parser()) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                cost += switch (token) {
                            case START_OBJECT -> 160;
                            case START_ARRAY, VALUE_STRING, VALUE_NUMBER_FLOAT -> 80;
                            case PROPERTY_NAME -> 48;
                            case VALUE_NUMBER_INT -> 24;
                            default -> 0;
                        }
                        + (token.isScalarValue() ? 8 : 0);
            }
        }
        return cost;
    }

    private JsonParser parser() {
        return PARSERS.createParser(ObjectReadContext.empty(), json, from, length());
    }

    private int position(JsonParser parser) {
        return from + (int) parser.currentTokenLocation().getByteOffset();
    }
}
