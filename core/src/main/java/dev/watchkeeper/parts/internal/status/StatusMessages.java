package dev.watchkeeper.parts.internal.status;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.StringNode;

/**
 * Hides secrets in the fields of a user's status that hold text for people, where an exception's message ends up. Any
 * other field may repeat a Secret's value on purpose, as a user's name does.
 */
final class StatusMessages {
    private static final Pattern NAME = Pattern.compile("(?i)(?:message|error)$");
    private static final Pattern ANY = Pattern.compile("(?:essage|rror)\":\"[^\"]");

    private StatusMessages() {}

    /** A message that the object has already may be another controller's, and changing it would start a fight. */
    static byte[] cleared(byte[] status, Turn<?> turn) {
        if (!ANY.matcher(new String(status, ISO_8859_1)).find()) {
            return status;
        }
        JsonNode tree = Json.tree(status);
        boolean changed = false;
        for (Map.Entry<String, JsonNode> message : messagesIn(tree).toList()) {
            JsonNode given = message.getValue();
            String shown = turn.attempt.secrets.hideIn(given.asString());
            if (!shown.equals(given.asString())
                    && messagesIn(Json.tree(turn.owner.json()).path("status"))
                            .noneMatch(old -> old.getValue().equals(given))) {
                message.setValue(StringNode.valueOf(shown));
                changed = true;
            }
        }
        return changed ? Json.bytes(tree) : status;
    }

    private static Stream<Map.Entry<String, JsonNode>> messagesIn(JsonNode node) {
        return Stream.concat(
                node.propertyStream()
                        .filter(field -> field.getValue().isString()
                                && NAME.matcher(field.getKey()).find()),
                node.valueStream().flatMap(StatusMessages::messagesIn));
    }
}
