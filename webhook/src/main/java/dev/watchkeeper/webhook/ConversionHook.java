package dev.watchkeeper.webhook;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Converts custom resources between versions, by the shortest chain of the functions given. */
record ConversionHook(List<Step<?, ?>> steps) implements Hook {
    static final String PATH = "/convert";

    record Step<A extends HasMetadata, B extends HasMetadata>(
            Kind<A> from, Kind<B> to, Function<A, B> function, JsonCodec classes) {
        /** The server lets a conversion change no metadata but labels and annotations, so the rest is carried over. */
        JsonNode apply(JsonNode object) {
            var result = (ObjectNode) classes.tree(function.apply(Admission.decode(classes, from, object)));
            var metadata = (ObjectNode) object.path("metadata").deepCopy();
            for (String field : List.of("labels", "annotations")) {
                if (result.path("metadata").get(field) instanceof ObjectNode given) {
                    metadata.set(field, given);
                } else if (result.at("/metadata/name").isString()) {
                    // The function has passed the metadata on, and an empty map is not written.
                    metadata.remove(field);
                }
            }
            return result.put("apiVersion", to.apiVersion())
                    .put("kind", to.name())
                    .set("metadata", metadata);
        }
    }

    @Override
    public ObjectNode answer(JsonNode request) {
        try {
            ObjectNode response = Json.object();
            response.putObject("result").put("status", "Success");
            ArrayNode converted = response.putArray("convertedObjects");
            for (JsonNode object : request.path("objects")) {
                JsonNode result = object;
                for (Step<?, ?> step : route(
                        object.path("kind").asString(""),
                        object.path("apiVersion").asString(""),
                        request.path("desiredAPIVersion").asString(""))) {
                    result = step.apply(result);
                }
                converted.add(result);
            }
            return response;
        } catch (RuntimeException | Error e) {
            return refusal(500, Text.of(e));
        }
    }

    private List<Step<?, ?>> route(String kind, String from, String to) {
        Map<String, List<Step<?, ?>>> routes = new HashMap<>(Map.of(from, List.of()));
        for (var open = new ArrayDeque<>(List.of(from)); !open.isEmpty(); open.remove()) {
            List<Step<?, ?>> sofar = routes.getOrDefault(open.element(), List.of());
            for (Step<?, ?> step : steps) {
                if (step.from().name().equals(kind)
                        && step.from().apiVersion().equals(open.element())
                        && routes.putIfAbsent(
                                        step.to().apiVersion(),
                                        Stream.concat(sofar.stream(), Stream.of(step))
                                                .toList())
                                == null) {
                    open.add(step.to().apiVersion());
                }
            }
        }
        return Optional.ofNullable(routes.get(to))
                .orElseThrow(() ->
                        new IllegalArgumentException("no conversion leads from " + from + " " + kind + " to " + to));
    }

    @Override
    public ObjectNode refusal(int code, String message) {
        ObjectNode response = Json.object();
        response.putObject("result").put("status", "Failure").put("message", message);
        return response;
    }
}
