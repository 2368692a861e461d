package dev.watchkeeper.webhook;

import static dev.watchkeeper.webhook.internal.Conversions.OTHER_VERSIONS;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import dev.watchkeeper.webhook.internal.Conversions;
import dev.watchkeeper.webhook.internal.Omission;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Converts one object by the shortest chain of the functions given, and carries along what a version cannot hold.
 *
 * @param crds gives a kind's CRD, or the missing node
 * @param hasChanged reads a kind's CRD again, and says whether it is another
 */
record Converter(List<Step<?, ?>> steps, Function<Kind<?>, JsonNode> crds, Predicate<Kind<?>> hasChanged) {
    /** An object is held as the trees of two versions, as their instances, and as what comes back. */
    static final int TREES = 7;

    record Step<A extends HasMetadata, B extends HasMetadata>(
            Kind<A> from, Kind<B> to, Function<A, B> function, JsonCodec classes) {
        /** The server lets a conversion change no metadata but labels and annotations, so the rest is carried over. */
        ObjectNode apply(JsonNode object) {
            var result = (ObjectNode) classes.tree(requireNonNull(
                    function.apply(Codec.decode(classes, from, keyOf(object), Json.bytes(object))),
                    "the function returned null"));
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

        Optional<String> misfit(JsonNode converted) {
            try {
                classes.decode(Json.bytes(converted), to.type());
                return Optional.empty();
            } catch (JsonCodec.Mismatch e) {
                return Optional.of(
                        "the values in its annotation " + OTHER_VERSIONS + " do not fit the class" + Text.of(e));
            }
        }
    }

    /**
     * @param problems why kept fields have not come back; a write of the object must be refused
     * @param agrees false if its annotation has brought a value that the version it came from could hold, and lacks
     * @param omission why this conversion could not keep the fields of the version that it came from
     */
    record Converted(ObjectNode object, List<String> problems, boolean agrees, Optional<Omitted> omission) {
        boolean isWhole() {
            return problems.isEmpty() && omission.isEmpty();
        }
    }

    /** @param thrown on the way back; null if the fields are too large */
    record Omitted(String cause, @Nullable RuntimeException thrown) {}

    static Converter withoutSchemas(List<Step<?, ?>> steps) {
        return new Converter(steps, kind -> MissingNode.getInstance(), kind -> false);
    }

    static Key keyOf(JsonNode object) {
        return new Key(
                object.at("/metadata/namespace").asString(""),
                object.at("/metadata/name").asString(""));
    }

    static String subject(JsonNode object) {
        return object.path("kind").asString("") + " " + keyOf(object);
    }

    static String apiVersion(JsonNode object) {
        return object.path("apiVersion").asString("");
    }

    /** Such as {@code v1}. */
    static String version(String apiVersion) {
        return apiVersion.substring(apiVersion.indexOf('/') + 1);
    }

    /** Every version that it knows. */
    List<Kind<?>> kinds() {
        return steps.stream()
                .<Kind<?>>flatMap(step -> Stream.of(step.from(), step.to()))
                .distinct()
                .toList();
    }

    /** The other versions to which a kind can be converted. */
    List<Kind<?>> targets(String kind, String apiVersion) {
        return kinds().stream()
                .filter(other -> other.name().equals(kind)
                        && route(kind, apiVersion, other.apiVersion())
                                .filter(route -> !route.isEmpty())
                                .isPresent())
                .toList();
    }

    JsonNode crdOf(JsonNode object) {
        return kinds().stream()
                .filter(kind -> kind.name().equals(object.path("kind").asString(""))
                        && kind.apiVersion().equals(apiVersion(object)))
                .findFirst()
                .map(crds)
                .orElse(MissingNode.getInstance());
    }

    /** A CRD's entry for the version of an {@code apiVersion}; the missing node if it has none. */
    static JsonNode versionIn(JsonNode crd, String apiVersion) {
        return crd.at("/spec/versions")
                .valueStream()
                .filter(each -> each.path("name").asString("").equals(version(apiVersion)))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    private Schema schema(Kind<?> kind) {
        return new Schema(versionIn(crds.apply(kind), kind.apiVersion()).at("/schema/openAPIV3Schema"));
    }

    /** It throws only what a function throws for the object itself, whatever its annotation holds. */
    Converted convert(ObjectNode object, String wanted, LongConsumer reserve) {
        try {
            Converted converted = convert(object, wanted, new LostFields(LostFields.textOf(object), reserve));
            // A kept value may be newer than the schema that was last read.
            return converted.isWhole()
                            || targets(object.path("kind").asString(""), apiVersion(object)).stream()
                                    .limit(1)
                                    .noneMatch(hasChanged)
                    ? converted
                    : convert(object, wanted, new LostFields(LostFields.textOf(object), reserve));
        } catch (Capacity.Exceeded e) {
            throw e;
        } catch (RuntimeException e) {
            if (LostFields.textOf(object) == null) {
                throw e;
            }
            return convert(object, wanted, LostFields.unreadable());
        }
    }

    /**
     * Converts an object with an {@link Omission} back to the version of the stored one. Empty unless that has the very
     * fields that were left out. Without a way back, only its metadata may have changed, as in a delete.
     */
    Optional<Converted> complete(ObjectNode partial, ObjectNode stored, LongConsumer reserve) {
        var lost = new LostFields(LostFields.textOf(stored), reserve);
        ObjectNode shown = convert(stored, apiVersion(partial), lost).object();
        String mark = LostFields.textOf(shown);
        if (mark == null || !mark.equals(LostFields.textOf(partial))) {
            return Optional.empty();
        }
        ObjectNode unmarked = LostFields.withText(partial, null);
        unmarked.withObject("/metadata/labels").remove(Conversions.WHOLE_IN);
        if (Omission.of(partial).filter(Omission::isTooLarge).isPresent()) {
            return Optional.of(convert(unmarked, apiVersion(stored), lost));
        }
        ObjectNode same = LostFields.withText(
                stored.deepCopy().set("metadata", unmarked.get("metadata")), LostFields.textOf(stored));
        return Optional.of(new Converted(same, List.of(), true, Optional.empty()))
                .filter(unused -> Difference.haveSameContent(shown, partial));
    }

    /** Leaves in {@code lost} what the wanted version cannot hold. */
    private Converted convert(ObjectNode object, String wanted, LostFields lost) {
        List<Step<?, ?>> route = route(object.path("kind").asString(""), apiVersion(object), wanted)
                .orElseThrow(
                        () -> new IllegalArgumentException("no conversion leads there from " + apiVersion(object)));
        List<String> problems = new ArrayList<>();
        if (lost.damaged) {
            problems.add("its annotation " + OTHER_VERSIONS + " cannot be read");
        }
        boolean agrees = true;
        RuntimeException thrown = null;
        ObjectNode current = LostFields.withText(object, null);
        for (Step<?, ?> step : route) {
            Converted restored = restore(step, current, lost, route);
            problems.addAll(restored.problems());
            agrees &= restored.agrees();
            try {
                loss(step, current, restored.object())
                        .ifPresent(found -> lost.keep(step.from().apiVersion(), found));
            } catch (RuntimeException e) {
                thrown = e;
            }
            current = restored.object();
        }
        Optional<Omission> earlier = Omission.of(object);
        if (earlier.isPresent()) {
            markAgain(current, earlier.get(), lost);
            problems.add(earlier.get().cause());
            return new Converted(current, problems, agrees, Optional.empty());
        }
        if (thrown == null && lost.addTo(current)) {
            return new Converted(current, problems, agrees, Optional.empty());
        }
        var omission = new Omission(version(apiVersion(object)), thrown == null);
        label(current, omission);
        lost.addMarkTo(current, omission);
        String cause = omission.cause() + (thrown == null ? "" : ": " + Text.of(thrown));
        return new Converted(current, problems, agrees, Optional.of(new Omitted(cause, thrown)));
    }

    /** The large fields are out of the way now, so what this conversion has lost may find room. */
    private static void markAgain(ObjectNode converted, Omission omission, LostFields lost) {
        label(converted, omission);
        if (omission.isTooLarge()) {
            var unused = lost.addTo(converted);
        } else {
            lost.addMarkTo(converted, omission);
        }
    }

    private static void label(ObjectNode converted, Omission omission) {
        converted.withObject("/metadata/labels").put(Conversions.WHOLE_IN, omission.wholeIn());
    }

    /**
     * What a step has lost; empty if there is no way back, as then no write can take it either. It throws what a
     * function on the way back throws.
     *
     * <p>Where it matters, {@code converted} gains its version's defaults. The server adds those to what is written
     * back, which must still look unchanged, and a function may count on them.
     */
    private Optional<Difference> loss(Step<?, ?> taken, ObjectNode original, ObjectNode converted) {
        Optional<Difference> difference;
        try {
            difference = roundTrip(taken, original, converted);
        } catch (RuntimeException e) {
            if (!schema(taken.to()).addDefaults(converted)) {
                throw e;
            }
            return roundTrip(taken, original, converted);
        }
        return difference.filter(found -> !found.isEmpty()).isPresent()
                        && schema(taken.to()).addDefaults(converted)
                ? roundTrip(taken, original, converted)
                : difference;
    }

    private Converted restore(Step<?, ?> step, ObjectNode sent, LostFields lost, List<Step<?, ?>> route) {
        ObjectNode converted = step.apply(sent);
        String version = step.to().apiVersion();
        Difference kept = lost.take(version).orElse(null);
        if (kept == null) {
            return new Converted(converted, List.of(), true, Optional.empty());
        }
        var restoration = new Restoration(kept, converted, schema(step.to()));
        Optional<String> misfit =
                step.misfit(restoration.object).or(() -> failureAfter(step, restoration.object, route));
        misfit.ifPresent(restoration.problems::add);
        if (!restoration.problems.isEmpty()) {
            lost.setAside(version, kept);
        }
        ObjectNode restored = misfit.isPresent() ? converted : restoration.object.deepCopy();
        return new Converted(
                restored, List.copyOf(restoration.problems), agrees(step, sent, converted, restored), Optional.empty());
    }

    private boolean agrees(Step<?, ?> taken, ObjectNode sent, ObjectNode converted, ObjectNode restored) {
        try {
            return wayBack(taken)
                    .map(back -> new Agreement(sent, converted, state -> follow(back, state)).reach(restored))
                    .orElse(true);
        } catch (RuntimeException noWayBack) {
            return false;
        }
    }

    private Optional<List<Step<?, ?>>> wayBack(Step<?, ?> taken) {
        return route(taken.to().name(), taken.to().apiVersion(), taken.from().apiVersion());
    }

    /** What has come back is the input of the route's next function. */
    private static Optional<String> failureAfter(Step<?, ?> taken, ObjectNode restored, List<Step<?, ?>> route) {
        try {
            follow(route.subList(route.indexOf(taken) + 1, route.size()), restored);
            return Optional.empty();
        } catch (RuntimeException e) {
            return Optional.of("with the values in its annotation " + OTHER_VERSIONS + ", " + Text.of(e));
        }
    }

    private static ObjectNode follow(List<Step<?, ?>> route, ObjectNode object) {
        ObjectNode current = object;
        for (Step<?, ?> step : route) {
            current = step.apply(current);
        }
        return current;
    }

    private Optional<Difference> roundTrip(Step<?, ?> taken, ObjectNode original, ObjectNode converted) {
        // The object itself is left for the server to prune, whose schema may be newer than ours.
        ObjectNode pruned = converted.deepCopy();
        schema(taken.to()).prune(pruned);
        return wayBack(taken).map(back -> Difference.between(original, follow(back, pruned), schema(taken.from())));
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
}
