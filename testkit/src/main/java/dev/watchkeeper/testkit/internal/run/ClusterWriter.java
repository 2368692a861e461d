package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The writes of Kubernetes' own controllers. Each says whether it has written anything. */
final class ClusterWriter {
    private final Mirror mirror;
    private final BiConsumer<String, ApiException> onRefusal;
    private final Set<String> made = new HashSet<>();
    private final Map<JsonNode, ApiException> refused = new HashMap<>();
    private final Map<String, JsonNode> reported = new HashMap<>();

    /** {@code onRefusal} hears of each object that the server will not have, such as a Pod from a bad template. */
    ClusterWriter(Mirror mirror, BiConsumer<String, ApiException> onRefusal) {
        this.mirror = mirror;
        this.onRefusal = onRefusal;
    }

    boolean hasMade(JsonNode object) {
        return made.contains(ApiPath.uidOf(object));
    }

    Optional<JsonNode> create(ObjectNode object, String plural) {
        if (!refused.containsKey(object)) {
            try {
                JsonNode stored = Json.tree(request("POST", collectionOf(object, plural), Request.JSON, object)
                        .body());
                made.add(ApiPath.uidOf(stored));
                return Optional.of(stored);
            } catch (ApiException e) {
                if (!Set.of(400, 403, 422).contains(e.code())) {
                    throw e;
                }
                refused.put(object, e);
                onRefusal.accept(Step.titleOf(object), e);
            }
        }
        return Optional.empty();
    }

    /** Writes a status, unless it has written the same before. */
    boolean report(JsonNode object, String plural, ObjectNode status) {
        JsonNode timeless = status.deepCopy().without("conditions");
        if (timeless.equals(reported.get(ApiPath.uidOf(object)))) {
            return false;
        }
        send(
                "PATCH",
                pathOf(object, plural) + "/status",
                Request.MERGE_PATCH,
                Json.object().set("status", status));
        reported.put(ApiPath.uidOf(object), timeless);
        return true;
    }

    boolean patch(JsonNode object, String plural, Object patch) {
        return send("PATCH", pathOf(object, plural), Request.MERGE_PATCH, Json.treeOf(patch));
    }

    boolean addOwner(JsonNode object, String plural, JsonNode reference) {
        return setInMetadata(
                object,
                pathOf(object, plural),
                "ownerReferences",
                Stream.concat(object.at("/metadata/ownerReferences").valueStream(), Stream.of(reference))
                        .toList());
    }

    boolean setInMetadata(JsonNode object, String path, String field, List<JsonNode> values) {
        ObjectNode patch = Json.object();
        patch.putObject("metadata")
                .set("resourceVersion", object.at("/metadata/resourceVersion"))
                .putArray(field)
                .addAll(values);
        return send("PATCH", path, Request.MERGE_PATCH, patch);
    }

    boolean delete(JsonNode object, String plural) {
        return delete(object, pathOf(object, plural), Json.object());
    }

    boolean deleteAtOnce(JsonNode object, String plural) {
        return delete(object, pathOf(object, plural), Json.object().put("gracePeriodSeconds", 0));
    }

    boolean delete(JsonNode object, String path, ObjectNode options) {
        return send(
                "DELETE",
                path,
                Request.JSON,
                options.set("preconditions", Json.object().put("uid", ApiPath.uidOf(object))));
    }

    boolean send(String method, String path, String type, JsonNode body) {
        request(method, path, type, body);
        return true;
    }

    private Answer request(String method, String path, String type, JsonNode body) {
        return mirror.send(Request.write(method, path, type, body).with("fieldManager", "kube-controller-manager"));
    }

    private static String pathOf(JsonNode object, String plural) {
        return collectionOf(object, plural) + "/" + ApiPath.keyOf(object).name();
    }

    private static String collectionOf(JsonNode object, String plural) {
        String version = object.path("apiVersion").asString();
        return (version.equals("v1") ? "/api/" : "/apis/") + version + "/namespaces/"
                + ApiPath.keyOf(object).namespace() + "/" + plural;
    }
}
