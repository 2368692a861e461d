package dev.watchkeeper.parts.internal.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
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
    private static final String HOLDERS = "/metadata/managedFields";

    private final boolean applies;

    /** The answer to a JSON patch has the earlier writes in it, so what it adds has no stale members. */
    private final boolean isJsonPatch;

    private Overlay(Write write) {
        applies = write.verb() == Write.Verb.APPLY;
        isJsonPatch = write.body().isArray();
    }

    /** {@code base} is what the server would have answered without this write's changes. */
    static ObjectNode of(ObjectNode planned, Write write, String manager, JsonNode base, ObjectNode answer) {
        ObjectNode sent = write.verb() == Write.Verb.UPDATE && write.yieldsObject()
                ? (ObjectNode) write.body()
                : StandIn.merged(planned, write);
        ObjectNode meant = write.isStatus()
                ? Json.object().setAll(planned).set("status", sent.path("status"))
                : sent.set("status", planned.path("status"));
        ObjectNode held = Json.object();
        if (write.mergesLists()) {
            List<String> replaced = List.of(manager, "Apply", write.subresource());
            Stream.concat(
                            holders(planned).filter(entry -> !nameOf(entry).equals(replaced)),
                            holders(answer).filter(entry -> nameOf(entry).get(0).equals(manager)))
                    .forEach(entry -> ManagedFields.addAll(held, entry.path("fieldsV1")));
        }
        var result = (ObjectNode)
                new Overlay(write).field(planned, meant, base, answer, held).deepCopy();
        if (write.verb() != Write.Verb.PATCH || write.body().at(HOLDERS).isMissingNode()) {
            Map<List<String>, JsonNode> entries = new LinkedHashMap<>();
            Set<JsonNode> known = holders(base).collect(Collectors.toSet());
            Stream.concat(holders(planned), holders(answer).filter(entry -> !known.contains(entry)))
                    .forEach(entry -> entries.put(nameOf(entry), entry));
            result.withObject("/metadata").putArray("managedFields").addAll(entries.values());
        }
        return result;
    }

    private static Stream<JsonNode> holders(JsonNode state) {
        return state.at(HOLDERS).valueStream();
    }

    private static List<String> nameOf(JsonNode holder) {
        return Stream.of("manager", "operation", "subresource")
                .map(name -> holder.path(name).asString(""))
                .toList();
    }

    /**
     * {@code meant} shows a write that goes back to the stored value, which the answer alone does not. {@code held} is
     * the set of {@code fieldsV1} that anyone holds after the write. It tells the lists that are merged from those that
     * are replaced.
     */
    private JsonNode field(JsonNode planned, JsonNode meant, JsonNode base, JsonNode answer, JsonNode held) {
        if (planned.equals(meant) && base.equals(answer)) {
            return planned;
        }
        if (isJsonPatch && planned.isMissingNode() && !meant.isMissingNode()) {
            return answer;
        }

        Optional<String> element = held.propertyNames().stream()
                .filter(name -> name.matches("[kv]:.*"))
                .findFirst();
        if (element.isPresent()) {
            return list(planned, meant, base, answer, held, element.get());
        }
        if (!Stream.of(planned, answer).allMatch(node -> node.isObject() || node.isMissingNode())) {
            // An apply does not remove what another manager holds too.
            return applies && answer.isMissingNode() && !held.isMissingNode() ? planned : answer;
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
    private JsonNode list(
            JsonNode planned, JsonNode sent, JsonNode base, JsonNode answer, JsonNode held, String example) {
        JsonNode keys = Json.tree(example.substring(2).getBytes(UTF_8));
        UnaryOperator<JsonNode> identity = element -> example.startsWith("k:") && element instanceof ObjectNode object
                ? Json.object().setAll(object).retain(keys.propertyNames())
                : element;
        ArrayNode result = Json.object().arrayNode();
        // A write that repeats itself leaves the order alone.
        Stream.of(answer.equals(base) ? planned : answer, answer, planned)
                .flatMap(JsonNode::valueStream)
                .map(identity)
                .distinct()
                .forEach(id -> {
                    UnaryOperator<JsonNode> in = list -> list.valueStream()
                            .filter(element -> identity.apply(element).equals(id))
                            .findFirst()
                            .orElse(MissingNode.getInstance());
                    JsonNode before = in.apply(planned);
                    JsonNode meant = in.apply(sent).isMissingNode()
                            ? before
                            : JsonPatches.merged(before.deepCopy(), in.apply(sent));
                    JsonNode inner = held.properties().stream()
                            .filter(member -> ManagedFields.identifies(member.getKey(), id))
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
