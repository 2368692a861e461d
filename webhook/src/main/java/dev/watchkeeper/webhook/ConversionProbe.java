package dev.watchkeeper.webhook;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.function.Function;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A mutating hook that tries a write's conversions before it is stored. It refuses a write that would lose a field, or
 * that smuggles in a value through the annotation. It also keeps the annotation in step with a write through the
 * storage version, which no conversion sees. It admits every other kind, so it also answers {@link Registration}'s
 * probe.
 */
record ConversionProbe(Converter converter, Client client, ConversionFailures failures) implements Hook {
    static String refusal(JsonNode object, String other, String problem) {
        boolean isOwn = problem.equals(Converter.tooLarge(Converter.version(Converter.apiVersion(object))));
        return Converter.subject(object) + " would not be whole in " + other + ": " + problem
                + (isOwn ? "" : "; make this change through " + Converter.version(other))
                + (LostFields.wholeIn(object).isEmpty() ? "" : ", and before an apply run `watchkeeper migrate`");
    }

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        Function<String, RawJson> request = raw.members("object", "oldObject", "dryRun", "resource", "subResource");
        Function<String, RawJson> type = request.apply("object").members("kind", "apiVersion");
        String subresource = request.apply("subResource").text();
        if (subresource.equals("scale")) {
            return Json.bytes(scaling(
                    request.apply("resource").tree(),
                    Converter.keyOf(request.apply("object").tree())));
        }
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
        var write = new ConvertedWrite(
                converter,
                client,
                object,
                request.apply("oldObject").tree(),
                subresource.equals("status"),
                room.forLargest(4));
        try {
            String annotation = write.admit(request.apply("dryRun").tree().asBoolean(false));
            return Json.bytes(AdmissionHook.allowing(object, LostFields.withText(object, annotation)));
        } catch (ConvertedWrite.Refused e) {
            // The server may have had it converted for its managedFields, but it is not stored.
            others.forEach(other -> failures.succeeded(Converter.subject(object), other.apiVersion()));
            return Json.bytes(refusal(422, Text.of(e)));
        }
    }

    /** A review of the scale lacks the object, though the server stores all of it anew. */
    private ObjectNode scaling(JsonNode resource, Key key) {
        String apiVersion = resource.path("group").asString("") + "/"
                + resource.path("version").asString("");
        return converter.kinds().stream()
                .filter(kind -> kind.apiVersion().equals(apiVersion)
                        && kind.plural().equals(resource.path("resource").asString("")))
                .flatMap(kind -> client.fetch(Kind.of(apiVersion, kind.name()), key).stream())
                .map(object -> {
                    var tree = (ObjectNode) Json.treeOf(object);
                    try {
                        new ConvertedWrite(converter, client, tree, tree, true, bytes -> {}).admit(true);
                        return Json.object().put("allowed", true);
                    } catch (ConvertedWrite.Refused e) {
                        return refusal(422, Text.of(e));
                    }
                })
                .findFirst()
                .orElse(Json.object().put("allowed", true));
    }
}
