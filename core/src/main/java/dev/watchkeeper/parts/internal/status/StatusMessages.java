package dev.watchkeeper.parts.internal.status;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.StringNode;

/**
 * Hides secrets in the fields of a user's status that hold text for people, where an exception's message ends up. Any
 * other field may repeat a Secret's value on purpose, as a user's name does.
 */
final class StatusMessages {
    private static final Pattern NAME = Pattern.compile("(?i)(?:message|error)s?$");
    private static final Pattern ANY = Pattern.compile("(?:essage|rror)s?\":(?:\"[^\"]|[\\[{])");

    private StatusMessages() {}

    /** A message that another manager holds stays as it is, as changing it would start a fight. */
    static byte[] cleared(byte[] status, SecretValues secrets, Predicate<JsonNode> isAnothers) {
        if (!ANY.matcher(new String(status, ISO_8859_1)).find()) {
            return status;
        }
        JsonNode tree = Json.tree(status);
        JsonNode shown = edit(tree.deepCopy(), false, message -> {
            String hidden = secrets.hideIn(message);
            return hidden.equals(message) || isAnothers.test(StringNode.valueOf(message)) ? message : hidden;
        });
        return shown.equals(tree) ? status : Json.bytes(shown);
    }

    /** The server is asked only if the object as it was read has the message. */
    static boolean isAnothers(JsonNode message, JsonNode asRead, Supplier<@Nullable Observed> server, String manager) {
        Observed live = contains(asRead, message) ? server.get() : null;
        return live != null
                && ManagedFields.valuesOfOthers(live.tree(), manager).anyMatch(held -> contains(held, message));
    }

    private static boolean contains(JsonNode value, JsonNode message) {
        return value.equals(message) || value.valueStream().anyMatch(inner -> contains(inner, message));
    }

    /** In place, unless the node is a text itself. */
    private static JsonNode edit(JsonNode node, boolean isMessage, UnaryOperator<String> change) {
        node.properties()
                .forEach(field -> field.setValue(
                        edit(field.getValue(), NAME.matcher(field.getKey()).find(), change)));
        for (int i = 0; node instanceof ArrayNode list && i < list.size(); i++) {
            list.set(i, edit(list.get(i), isMessage, change));
        }
        return isMessage && node.isString() ? StringNode.valueOf(change.apply(node.asString())) : node;
    }
}
