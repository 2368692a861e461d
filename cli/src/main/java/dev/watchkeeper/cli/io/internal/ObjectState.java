package dev.watchkeeper.cli.io.internal;

import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** An object's state in a few words, whatever its kind. */
public final class ObjectState {
    private ObjectState() {}

    public static String of(JsonNode object) {
        JsonNode status = object.path("status");
        if (object.path("kind").asString("").equals("Event")) {
            return text(object.path("type")) + " " + text(object.path("reason")) + ": " + text(object.path("message"))
                    + text(object.path("note"));
        }
        Stream<String> waiting = status.path("containerStatuses")
                .valueStream()
                .map(container -> text(container.at("/state/waiting/reason")));
        Stream<String> ready = status.path("conditions")
                .valueStream()
                .filter(condition -> text(condition.path("type")).equals("Ready"))
                .map(condition -> text(condition.path("status")).equals("True") ? "Ready" : "NotReady");
        String replicas = object.at("/spec/replicas").isNumber()
                ? status.path("readyReplicas").asLong(0) + "/" + text(object.at("/spec/replicas")) + " ready"
                : "";
        return Stream.of(
                        Stream.of(object.at("/metadata/deletionTimestamp").isString() ? "Terminating" : ""),
                        waiting,
                        Stream.of(text(status.path("phase"))),
                        ready,
                        Stream.of(replicas))
                .flatMap(words -> words)
                .filter(word -> !word.isEmpty())
                .findFirst()
                .orElse("");
    }

    private static String text(JsonNode value) {
        return value.isValueNode() && !value.isNull() ? value.asString("") : "";
    }
}
