package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.ByteArrayOutputStream;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Converts custom resources between versions, by the shortest chain of the functions given. */
record ConversionHook(List<Step<?, ?>> steps, ConversionFailures failures) implements Hook {
    static final String PATH = "/convert";

    /** An object is held as the trees of two versions, as their instances, and as what comes back. */
    private static final int TREES = 7;

    record Step<A extends HasMetadata, B extends HasMetadata>(
            Kind<A> from, Kind<B> to, Function<A, B> function, JsonCodec classes) {
        /** The server lets a conversion change no metadata but labels and annotations, so the rest is carried over. */
        ObjectNode apply(JsonNode object) {
            var result = (ObjectNode)
                    classes.tree(function.apply(Codec.decode(classes, from, keyOf(object), Json.bytes(object))));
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

    private static Key keyOf(JsonNode object) {
        return new Key(
                object.at("/metadata/namespace").asString(""),
                object.at("/metadata/name").asString(""));
    }

    /** Every version that it knows. */
    List<Kind<?>> kinds() {
        return steps.stream()
                .<Kind<?>>flatMap(step -> Stream.of(step.from(), step.to()))
                .distinct()
                .toList();
    }

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        Function<String, RawJson> request = raw.members("objects", "desiredAPIVersion");
        String wanted = request.apply("desiredAPIVersion").text();
        var out = new ByteArrayOutputStream();
        out.writeBytes("{\"result\":{\"status\":\"Success\"},\"convertedObjects\":[".getBytes(UTF_8));
        int empty = out.size();
        var largest = new AtomicLong();
        request.apply("objects").forEach((unnamed, each) -> {
            long cost = TREES * (each.cost() + each.length());
            room.reserve(Math.max(0, cost - largest.getAndAccumulate(cost, Math::max)));
            var object = (ObjectNode) each.tree();
            String subject = object.path("kind").asString("") + " " + keyOf(object);
            try {
                out.writeBytes(out.size() == empty ? new byte[0] : new byte[] {','});
                out.writeBytes(Json.bytes(convert(object, wanted, room)));
                failures.succeeded(subject, wanted);
            } catch (RuntimeException | Error e) {
                failures.failed(subject, wanted, e);
                throw new IllegalStateException("cannot convert " + subject + " to " + wanted + ": " + Text.of(e), e);
            }
        });
        out.writeBytes("]}".getBytes(UTF_8));
        return out.toByteArray();
    }

    private ObjectNode convert(ObjectNode object, String wanted, Capacity.Room room) {
        var lost = new LostFields(object, room);
        ObjectNode current = object;
        for (Step<?, ?> step : route(
                        object.path("kind").asString(""),
                        object.path("apiVersion").asString(""),
                        wanted)
                .orElseThrow(() -> new IllegalArgumentException("no conversion leads there from "
                        + object.path("apiVersion").asString("")))) {
            ObjectNode next = lost.restore(step.to().apiVersion(), step.apply(current));
            ObjectNode returned = back(step, next);
            if (returned != null) {
                lost.note(step.from().apiVersion(), current, returned);
            }
            current = next;
        }
        lost.addTo(current);
        return current;
    }

    /** Null if there is no way back. Then no write can take it either, so nothing can be lost. */
    private @Nullable ObjectNode back(Step<?, ?> taken, ObjectNode converted) {
        try {
            ObjectNode current = converted;
            for (Step<?, ?> step : route(
                            taken.to().name(),
                            taken.to().apiVersion(),
                            taken.from().apiVersion())
                    .orElseThrow()) {
                current = step.apply(current);
            }
            return current;
        } catch (RuntimeException e) {
            return null;
        }
    }

    private Optional<List<Step<?, ?>>> route(String kind, String from, String to) {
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
        return Optional.ofNullable(routes.get(to));
    }

    @Override
    public ObjectNode refusal(int code, String message) {
        ObjectNode response = Json.object();
        response.putObject("result").put("status", "Failure").put("message", message);
        return response;
    }
}
