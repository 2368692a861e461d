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
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One write of an object that has other versions, as {@link ConversionProbe} judges it. */
final class ConvertedWrite {
    private static final Pattern NO_RIGHT = Pattern.compile("cannot \\w+ resource");

    static final class Refused extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Refused(String message) {
            super(message, null, false, false);
        }
    }

    private final Converter converter;
    private final Client client;
    private final JsonNode old;
    private final LongConsumer reserve;
    private final String version;
    private final List<Kind<?>> others;

    /** Whether the server ignores the status that was sent. */
    private final boolean keepsStatus;

    /** What the server is going to store. */
    private final ObjectNode object;

    ConvertedWrite(
            Converter converter, Client client, ObjectNode sent, JsonNode old, boolean ofStatus, LongConsumer reserve) {
        this.converter = converter;
        this.client = client;
        this.old = old;
        this.reserve = reserve;
        version = Converter.apiVersion(sent);
        others = converter.targets(sent.path("kind").asString(""), version);
        keepsStatus = !ofStatus
                && Converter.versionIn(converter.crdOf(sent), version)
                        .at("/subresources/status")
                        .isObject();
        object = Json.object()
                .setAll(ofStatus ? (ObjectNode) old : sent)
                .set("status", (keepsStatus ? old : sent).path("status"))
                .removeIf(JsonNode::isMissingNode);
    }

    /** Returns the annotation that the object is to have. */
    @Nullable
    String admit(boolean dryRun) {
        requireRoom();
        String text = annotation();
        boolean isNew = !Objects.equals(text, LostFields.textOf(old));
        ObjectNode current = isNew
                ? withGiven(text)
                : LostFields.withText(object, text == null ? null : refreshed((ObjectNode) old));
        var lost = new LostFields(LostFields.textOf(current), reserve);
        for (Kind<?> other : others) {
            Converter.Converted there = lost.has(other.apiVersion()) || isStorage(other.apiVersion())
                    ? convert(current, other.apiVersion())
                    : null;
            if (there == null) {
                continue;
            }
            if (!there.problems().isEmpty() && (isNew || !losesNoMore(other))) {
                throw new Refused(ConversionProbe.refusal(
                        object, other.apiVersion(), there.problems().get(0)));
            }
            if (isNew && !dryRun) {
                requireValid(there.object(), other);
            }
        }
        return refreshed(current);
    }

    /** The right to write an object is not the right to write its status. */
    private ObjectNode withGiven(@Nullable String text) {
        var given = new LostFields(text, reserve);
        if (given.damaged) {
            throw new Refused("the annotation " + LostFields.ANNOTATION + " cannot be read");
        }
        if (!keepsStatus || others.stream().noneMatch(other -> given.has(other.apiVersion()))) {
            return LostFields.withText(object, text);
        }
        given.takeStatusFrom(new LostFields(LostFields.textOf(old), reserve));
        ObjectNode result = LostFields.withText(object, null);
        if (!given.addTo(result)) {
            throw new Refused("the annotation " + LostFields.ANNOTATION + " is too large");
        }
        return result;
    }

    /** A state's annotation, without what is kept for elements that have gone, and with today's digests. */
    private @Nullable String refreshed(ObjectNode state) {
        ObjectNode current = state;
        var lost = new LostFields(LostFields.textOf(state), reserve);
        for (Kind<?> other : others) {
            Converter.Converted there = lost.has(other.apiVersion()) ? convert(current, other.apiVersion()) : null;
            Converter.Converted home =
                    there != null && there.problems().isEmpty() ? convert(there.object(), version) : null;
            if (home != null && home.problems().isEmpty()) {
                current = LostFields.withText(current, LostFields.textOf(home.object()));
            }
        }
        return LostFields.textOf(current);
    }

    private boolean isGoing() {
        return old.path("metadata").has("deletionTimestamp");
    }

    private void requireRoom() {
        if (isGoing() && isStorage(version)) {
            return;
        }
        for (JsonNode state : List.of(object, old)) {
            String wholeIn = LostFields.wholeIn(state);
            if (others.stream()
                    .anyMatch(other -> Converter.version(other.apiVersion()).equals(wholeIn))) {
                throw new Refused(Converter.subject(object) + " can only be written through " + wholeIn + ", as "
                        + Converter.tooLarge(wholeIn));
            }
        }
        if (!LostFields.wholeIn(object).isEmpty()) {
            throw new Refused(
                    "the label " + LostFields.INCOMPLETE + " says that fields are missing, so it cannot be written");
        }
    }

    /**
     * A client that replaces the object, or all its annotations, does not mean the fields that it cannot see. And in an
     * apply, the server itself has the object converted, which may already have set something aside.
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
        return unplaced.isMissingNode() || unplaced.equals(new LostFields(before, reserve).unplaced()) ? given : before;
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

    private boolean isStorage(String apiVersion) {
        return Converter.versionIn(converter.crdOf(object), apiVersion)
                .path("storage")
                .asBoolean(false);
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

    /**
     * What was stored while this hook was not called must not stop every later write. Through the storage version it
     * stays as it is. And nothing may keep an object from going.
     */
    private boolean losesNoMore(Kind<?> other) {
        Converter.Converted before = old instanceof ObjectNode stored && (isStorage(version) || isGoing())
                ? convert(stored, other.apiVersion())
                : null;
        return before != null && !before.problems().isEmpty();
    }

    /** The server validates only the version that was written, so it is shown the other in a dry run. */
    private void requireValid(ObjectNode restored, Kind<?> other) {
        Converter.Converted trusted = convert(LostFields.withText(object, LostFields.textOf(old)), other.apiVersion());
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
