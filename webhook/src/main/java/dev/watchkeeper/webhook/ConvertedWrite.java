package dev.watchkeeper.webhook;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.webhook.internal.Omission;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * One write of an object that has other versions, as the hooks {@link KeepFields} and {@link CheckFields} see it.
 *
 * @param object what the server is going to store
 * @param old the missing node for a create
 * @param hasOwnStatus whether the status is written through a subresource
 */
record ConvertedWrite(
        Converter converter, ObjectNode object, JsonNode old, boolean hasOwnStatus, LongConsumer reserve) {
    /** Empty for a kind that is not converted. */
    static Optional<ConvertedWrite> of(Function<String, RawJson> request, Converter converter, Capacity.Room room) {
        RawJson given = request.apply("object");
        Function<String, RawJson> type = given.members("kind", "apiVersion");
        List<Kind<?>> others = converter.targets(
                type.apply("kind").text(), type.apply("apiVersion").text());
        if (others.isEmpty()) {
            return Optional.empty();
        }
        room.reserve(Converter.TREES * (given.cost() + given.length())
                + request.apply("oldObject").cost());
        var sent = (ObjectNode) given.tree();
        JsonNode old = request.apply("oldObject").tree();
        if (Omission.of(old).isPresent()) {
            // For this object it matters which version is stored at this very moment.
            var unused = converter.hasChanged().test(others.get(0));
        }
        boolean hasOwnStatus = Converter.versionIn(converter.crdOf(sent), Converter.apiVersion(sent))
                .at("/subresources/status")
                .isObject();
        if (hasOwnStatus && request.apply("subResource").text().isEmpty()) {
            sent.set("status", old.path("status")).removeIf(JsonNode::isMissingNode);
        }
        return Optional.of(new ConvertedWrite(converter, sent, old, hasOwnStatus, room.forLargest(4)));
    }

    static boolean isGoing(JsonNode object) {
        return object.path("metadata").has("deletionTimestamp");
    }

    String version() {
        return Converter.apiVersion(object);
    }

    List<Kind<?>> others() {
        return converter.targets(object.path("kind").asString(""), version());
    }

    boolean isStorage(String apiVersion) {
        return Converter.versionIn(converter.crdOf(object), apiVersion)
                .path("storage")
                .asBoolean(false);
    }

    /** The object itself if it is in that version, or if a function throws. */
    ObjectNode inStorageVersion() {
        return others().stream()
                .map(Kind::apiVersion)
                .filter(this::isStorage)
                .flatMap(storage -> convert(object, storage).stream())
                .map(Converter.Converted::object)
                .findFirst()
                .orElse(object);
    }

    LostFields keptIn(JsonNode state) {
        return new LostFields(LostFields.textOf(state), reserve);
    }

    /** The server has had the object converted, for an apply or for another hook, and a value has found no place. */
    boolean hasSetAside() {
        return !keptIn(old).unplacedHere().containsAll(keptIn(object).unplacedHere());
    }

    /** Empty if a function throws. The conversion itself will say so, if the server needs it. */
    Optional<Converter.Converted> convert(JsonNode state, String wanted) {
        try {
            return state instanceof ObjectNode present
                    ? Optional.of(converter.convert(present, wanted, reserve))
                    : Optional.empty();
        } catch (Capacity.Exceeded e) {
            throw e;
        } catch (RuntimeException e) {
            return Optional.empty();
        }
    }

    /** Whether a value that this write has changed comes back otherwise from another version's state. */
    boolean undoesAnEdit(ObjectNode there) {
        Function<ObjectNode, Optional<ObjectNode>> home =
                state -> convert(LostFields.withText(state, null), version()).map(Converter.Converted::object);
        Optional<ObjectNode> plain = convert(LostFields.withText(object, null), Converter.apiVersion(there))
                .map(Converter.Converted::object)
                .flatMap(home);
        return home.apply(there)
                .map(returned -> Agreement.undoesAnEdit(returned, object, plain.orElse(object), old))
                .orElse(true);
    }

    /** A state's annotation, without what it keeps for elements that have gone. What is in doubt stays as it is. */
    @Nullable
    String refreshed(ObjectNode state) {
        ObjectNode current = state;
        LostFields lost = keptIn(state);
        for (Kind<?> other : others()) {
            if (lost.has(other.apiVersion())) {
                current = refreshed(current, other.apiVersion()).orElse(current);
            }
        }
        return LostFields.textOf(current);
    }

    /** The way home may change the object too, and then its annotation does not suit this state. */
    private Optional<ObjectNode> refreshed(ObjectNode state, String other) {
        Function<ObjectNode, Optional<ObjectNode>> there = each ->
                convert(each, other).filter(Converter.Converted::isWhole).map(Converter.Converted::object);
        return there.apply(state)
                .flatMap(whole -> convert(whole, version())
                        .filter(Converter.Converted::isWhole)
                        .map(home -> LostFields.withText(state, LostFields.textOf(home.object())))
                        .filter(fresh -> fresh.equals(state)
                                || there.apply(fresh)
                                        .map(Difference::content)
                                        .equals(Optional.of(Difference.content(whole)))));
    }
}
