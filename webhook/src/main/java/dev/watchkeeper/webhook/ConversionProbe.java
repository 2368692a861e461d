package dev.watchkeeper.webhook;

import dev.watchkeeper.controller.Client;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A mutating hook that tries a write's conversions before it is stored. It refuses a write that would lose a field, or
 * that smuggles in a value through the annotation. It also keeps the annotation in step with a write through the
 * storage version, which no conversion sees. It admits every other kind, so it also answers {@link Registration}'s
 * probe.
 */
record ConversionProbe(Converter converter, Client client, ConversionFailures failures) implements Hook {
    private static final Pattern NO_RIGHT = Pattern.compile("cannot \\w+ resource");

    private static final class Refused extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Refused(String message) {
            super(message, null, false, false);
        }
    }

    static String refusal(JsonNode object, String other, String problem) {
        boolean isOwn = problem.equals(Converter.tooLarge(Converter.version(Converter.apiVersion(object))));
        return Converter.subject(object) + " would not be whole in " + other + ": " + problem
                + (isOwn ? "" : "; make this change through " + Converter.version(other));
    }

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        Function<String, RawJson> request = raw.members("object", "oldObject", "dryRun");
        Function<String, RawJson> type = request.apply("object").members("kind", "apiVersion");
        List<Kind<?>> others = converter.targets(
                type.apply("kind").text(), type.apply("apiVersion").text());
        if (others.isEmpty()) {
            return PROBE.answer(raw, room);
        }
        room.reserve(Converter.TREES
                        * (request.apply("object").cost()
                                + request.apply("object").length())
                + request.apply("oldObject").cost());
        var object = (ObjectNode) request.apply("object").tree();
        var write = new Write(object, request.apply("oldObject").tree(), others, room.forLargest(4));
        try {
            ObjectNode result = write.admitted(request.apply("dryRun").tree().asBoolean(false));
            return Json.bytes(AdmissionHook.allowing(object, result));
        } catch (Refused e) {
            // The server may have had it converted for its managedFields, but it is not stored.
            others.forEach(other -> failures.succeeded(Converter.subject(object), other.apiVersion()));
            return Json.bytes(refusal(422, Text.of(e)));
        }
    }

    private final class Write {
        private final ObjectNode object;
        private final JsonNode old;
        private final List<Kind<?>> others;
        private final LongConsumer reserve;
        private final String version;

        Write(ObjectNode object, JsonNode old, List<Kind<?>> others, LongConsumer reserve) {
            this.object = object;
            this.old = old;
            this.others = others;
            this.reserve = reserve;
            version = Converter.apiVersion(object);
        }

        ObjectNode admitted(boolean dryRun) {
            requireRoom();
            String text = annotation();
            var lost = new LostFields(text, reserve);
            boolean isNew = !Objects.equals(text, LostFields.textOf(old));
            if (lost.damaged && isNew) {
                throw new Refused("the annotation " + LostFields.ANNOTATION + " cannot be read");
            }
            ObjectNode current = LostFields.withText(object, text);
            for (Kind<?> other : others) {
                Converter.Converted there =
                        lost.has(other.apiVersion()) || isStorage(other) ? convert(current, other.apiVersion()) : null;
                if (there == null) {
                    continue;
                }
                if (!there.problems().isEmpty()
                        && (isNew
                                || !wasTroubled(other)
                                || !LostFields.wholeIn(there.object()).isEmpty())) {
                    throw new Refused(
                            refusal(object, other.apiVersion(), there.problems().get(0)));
                }
                if (isNew && !dryRun) {
                    requireValid(there.object(), other);
                }
                Converter.Converted home = lost.has(other.apiVersion()) ? convert(there.object(), version) : null;
                if (home != null && home.problems().isEmpty()) {
                    current = LostFields.withText(current, LostFields.textOf(home.object()));
                }
            }
            return current;
        }

        private void requireRoom() {
            for (JsonNode state : List.of(object, old)) {
                String wholeIn = LostFields.wholeIn(state);
                if (others.stream()
                        .anyMatch(other -> Converter.version(other.apiVersion()).equals(wholeIn))) {
                    throw new Refused(Converter.subject(object) + " can only be written through " + wholeIn + ", as "
                            + Converter.tooLarge(wholeIn));
                }
            }
            if (!LostFields.wholeIn(object).isEmpty()) {
                throw new Refused("the label " + LostFields.INCOMPLETE
                        + " says that fields are missing, so it cannot be written");
            }
        }

        /**
         * A client that replaces the object, or all its annotations, does not mean the fields that it cannot see. And
         * in an apply, the server itself has the object converted, which may already have set something aside.
         */
        private @Nullable String annotation() {
            String given = LostFields.textOf(object);
            String before = LostFields.textOf(old);
            if (before == null || before.equals(given)) {
                return given;
            }
            if (given == null) {
                return hasApplierMoved() ? null : before;
            }
            JsonNode unplaced = new LostFields(given, reserve).unplaced();
            return unplaced.isMissingNode() || unplaced.equals(new LostFields(before, reserve).unplaced())
                    ? given
                    : before;
        }

        /** An apply removes what its manager applied last time, also through another version. */
        private boolean hasApplierMoved() {
            return !Collections.disjoint(appliers(old, false), appliers(object, true));
        }

        private Set<List<JsonNode>> appliers(JsonNode state, boolean throughThisVersion) {
            return state.at("/metadata/managedFields")
                    .valueStream()
                    .filter(entry -> entry.path("operation").asString("").equals("Apply")
                            && Converter.apiVersion(entry).equals(version) == throughThisVersion)
                    .map(entry -> List.of(entry.path("manager"), entry.path("subresource")))
                    .collect(Collectors.toSet());
        }

        private boolean isStorage(Kind<?> other) {
            return converter
                    .crdOf(object)
                    .at("/spec/versions")
                    .valueStream()
                    .anyMatch(each -> each.path("storage").asBoolean(false)
                            && each.path("name").asString("").equals(Converter.version(other.apiVersion())));
        }

        /** Null if a function throws. The object has not been validated yet, and the server will say what is wrong. */
        private Converter.@Nullable Converted convert(ObjectNode state, String wanted) {
            try {
                return converter.convert(state, wanted, reserve);
            } catch (Capacity.Exceeded e) {
                throw e;
            } catch (RuntimeException e) {
                return null;
            }
        }

        /** What was stored while this hook was not called must not stop every later write. */
        private boolean wasTroubled(Kind<?> other) {
            Converter.Converted before = old instanceof ObjectNode stored ? convert(stored, other.apiVersion()) : null;
            return before != null && !before.problems().isEmpty();
        }

        /** The server validates only the version that was written, so it is shown the other in a dry run. */
        private void requireValid(ObjectNode restored, Kind<?> other) {
            Converter.Converted trusted =
                    convert(LostFields.withText(object, LostFields.textOf(old)), other.apiVersion());
            if (trusted == null || Difference.content(trusted.object()).equals(Difference.content(restored))) {
                return;
            }
            Set<String> objections = objections(restored);
            if (!objections.isEmpty()) {
                objections.removeAll(objections(trusted.object()));
            }
            if (!objections.isEmpty()) {
                throw new Refused(
                        "with the values in its annotation " + LostFields.ANNOTATION + ", " + Converter.subject(object)
                                + " is not valid in " + other.apiVersion() + ": " + String.join("; ", objections));
            }
        }

        private Set<String> objections(ObjectNode state) {
            GenericKubernetesResource trial = Untyped.of(LostFields.withText(state, null));
            try {
                var unused = old.isObject()
                        ? client.dryRun().update(trial)
                        : client.dryRun().create(trial);
                return new TreeSet<>();
            } catch (ApiException e) {
                if (e.code() == 0
                        || e.code() == 429
                        || e.code() >= 500
                        || NO_RIGHT.matcher(Text.of(e)).find()) {
                    throw new Refused("the annotation " + LostFields.ANNOTATION + " cannot be checked: " + Text.of(e));
                }
                // Any other refusal, such as a quota's, comes after the validation or meets the write itself too.
                return e.code() != 422
                        ? new TreeSet<>()
                        : e.causes().stream()
                                .map(cause -> cause.getField() + ": " + cause.getMessage())
                                .collect(Collectors.toCollection(TreeSet::new));
            }
        }
    }
}
