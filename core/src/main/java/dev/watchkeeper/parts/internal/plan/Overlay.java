package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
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
        return (ObjectNode) field(planned, meant, base, answer, write.mergesLists());
    }

    /** {@code meant} shows a write that goes back to the stored value, which the answer alone does not. */
    private static JsonNode field(JsonNode planned, JsonNode meant, JsonNode base, JsonNode answer, boolean merges) {
        if (planned.equals(meant) && base.equals(answer)) {
            return planned;
        }
        if (merges && planned.isArray() && answer.isArray()) {
            // The elements that it does not name stay as planned.
            return Trees.graft(planned, base, answer);
        }
        if (planned.equals(base)
                || !Stream.of(planned, answer).allMatch(node -> node.isObject() || node.isMissingNode())) {
            return answer;
        }
        ObjectNode result = Json.object();
        Stream.concat(planned.propertyNames().stream(), answer.propertyNames().stream())
                .distinct()
                .forEach(name -> {
                    JsonNode value =
                            field(planned.path(name), meant.path(name), base.path(name), answer.path(name), merges);
                    if (!value.isMissingNode()) {
                        result.set(name, value);
                    }
                });
        return result.isEmpty() && answer.isMissingNode() ? answer : result;
    }
}
