package dev.watchkeeper.runtime.internal;

import java.util.BitSet;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.StringNode;

/**
 * Replaces secret values. What the recorder has masked before stays as it is.
 *
 * @param replacement gives the text that stands for a scalar
 */
public record Masks(Function<JsonNode, String> replacement) {
    private static final Pattern DONE = Pattern.compile(Passwords.REDACTED + "[0-9a-f]{16}");

    /** Leaf by leaf and in place, so that the object keeps its shape. */
    public JsonNode of(JsonNode value) {
        if (value.isContainer()) {
            editMembers(value, this::of);
            return value;
        }
        return DONE.matcher(value.asString("")).matches() ? value : StringNode.valueOf(replacement.apply(value));
    }

    String of(String value) {
        return of(StringNode.valueOf(value)).asString();
    }

    /** Masks each run of some positions in a text. */
    String within(String text, BitSet positions) {
        if (!positions.isEmpty()) {
            DONE.matcher(text).results().forEach(done -> positions.clear(done.start(), done.end()));
        }
        return Passwords.replace(text, positions, this::of);
    }

    static void editMembers(JsonNode container, UnaryOperator<JsonNode> edit) {
        container.properties().forEach(member -> member.setValue(edit.apply(member.getValue())));
        if (container instanceof ArrayNode list) {
            for (int i = 0; i < list.size(); i++) {
                list.set(i, edit.apply(list.get(i)));
            }
        }
    }
}
