package dev.watchkeeper.parts.internal.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.parts.internal.children.Rehearsal;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Lays the server's answer to one dry run over the state that earlier ones have planned, of which the server knows
 * nothing. The answer decides each field that the write changes. The planned state keeps all others. Pure.
 */
final class Overlay {
    private Overlay() {}

    /** {@code base} is what the server would have answered without this write's changes. */
    static ObjectNode of(ObjectNode planned, Write write, JsonNode base, ObjectNode answer) {
        ObjectNode sent = write.verb() == Write.Verb.UPDATE && write.yieldsObject()
                ? (ObjectNode) write.body()
                : StandIn.merged(planned, write);
        ObjectNode meant = write.isStatus()
                ? Json.object().setAll(planned).set("status", sent.path("status"))
                : sent.set("status", planned.path("status"));
        ObjectNode held = Json.object();
        if (write.mergesLists()) {
            Stream.of(planned, answer)
                    .flatMap(state -> state.at("/metadata/managedFields").valueStream())
                    .forEach(entry -> entry.path("fieldsV1")
                            .forEachEntry((name, set) -> ManagedFields.union(held, name, set.deepCopy())));
        }
        return (ObjectNode) field(planned, meant, base, answer, held);
    }

    /**
     * {@code meant} shows a write that goes back to the stored value, which the answer alone does not. {@code held} is
     * a set of {@code fieldsV1}, which tells the lists that are merged from those that are replaced.
     */
    private static JsonNode field(JsonNode planned, JsonNode meant, JsonNode base, JsonNode answer, JsonNode held) {
        if (planned.equals(meant) && base.equals(answer)) {
            return planned;
        }
        if (planned.equals(base)) {
            return answer;
        }
        Optional<String> element = held.propertyNames().stream()
                .filter(name -> name.matches("[kv]:.*"))
                .findFirst();
        if (element.isPresent()) {
            return list(planned, meant, base, answer, held, element.get());
        }
        if (!Stream.of(planned, answer).allMatch(node -> node.isObject() || node.isMissingNode())) {
            return answer;
        }
        ObjectNode result = Json.object();
        Stream.concat(planned.propertyNames().stream(), answer.propertyNames().stream())
                .distinct()
                .forEach(name -> {
                    JsonNode value = field(
                            planned.path(name),
                            meant.path(name),
                            base.path(name),
                            answer.path(name),
                            held.path("f:" + name));
                    if (!value.isMissingNode()) {
                        result.set(name, value);
                    }
                });
        return result.isEmpty() && answer.isMissingNode() ? answer : result;
    }

    /** {@code example} is the name of one element in {@code held}, which shows the list's keys. */
    private static JsonNode list(
            JsonNode planned, JsonNode sent, JsonNode base, JsonNode answer, JsonNode held, String example) {
        JsonNode keys = Json.tree(example.substring(2).getBytes(UTF_8));
        UnaryOperator<JsonNode> identity = element -> example.startsWith("k:") && element instanceof ObjectNode object
                ? Json.object().setAll(object).retain(keys.propertyNames())
                : element;
        ArrayNode result = Json.object().arrayNode();
        Stream.concat(answer.valueStream(), planned.valueStream())
                .map(identity)
                .distinct()
                .forEach(id -> {
                    UnaryOperator<JsonNode> in = list -> list.valueStream()
                            .filter(element -> identity.apply(element).equals(id))
                            .findFirst()
                            .orElse(MissingNode.getInstance());
                    JsonNode before = in.apply(planned);
                    JsonNode meant =
                            in.apply(sent).isMissingNode() ? before : Trees.merged(before.deepCopy(), in.apply(sent));
                    JsonNode inner = held.properties().stream()
                            .filter(member -> Rehearsal.identifies(member.getKey(), id))
                            .findFirst()
                            .map(Map.Entry::getValue)
                            .orElse(MissingNode.getInstance());
                    JsonNode value = field(before, meant, in.apply(base), in.apply(answer), inner);
                    if (!value.isMissingNode()) {
                        result.add(value);
                    }
                });
        return result.isEmpty() && answer.isMissingNode() ? answer : result;
    }
}
