package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.memory.internal.Garbage;
import dev.watchkeeper.testkit.internal.schema.ReadyStatus;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What a cluster does by itself, for one run's objects and without delay: it collects garbage, and makes workloads
 * Ready. A real garbage collector that gets there first does no harm.
 */
final class Surroundings {
    private static final String PROTECTIONS = "kubernetes\\.io/pvc?-protection";

    private final Mirror mirror;
    private final boolean hasWorkloads;

    /** The specs that never become Ready, as with an image that does not exist. */
    private final Set<JsonNode> broken = new HashSet<>();

    private final Set<JsonNode> healthy = new HashSet<>();
    private final Set<List<Object>> reported = new HashSet<>();
    private boolean breaking;

    /** With {@code hasWorkloads}, the control plane's own controllers run them. */
    Surroundings(Mirror mirror, boolean hasWorkloads) {
        this.mirror = mirror;
        this.hasWorkloads = hasWorkloads;
    }

    /** While this is set, a workload's spec that has not been seen before is a broken one. */
    void setBreaking(boolean now) {
        breaking = now;
    }

    /** Takes each object one step further, and says whether there was any to take. */
    boolean step(List<Mirror.Change> objects, Set<String> goneUids) {
        Map<String, JsonNode> byUid =
                objects.stream().collect(Collectors.toMap(each -> ApiPath.uidOf(each.last()), Mirror.Change::last));
        var garbage = new Garbage(byUid, goneUids);
        boolean any = false;
        for (Mirror.Change each : objects) {
            String path = each.feed().path.object(ApiPath.keyOf(each.last()));
            try {
                any |= take(garbage.asDependent(each.last()), each.last(), path)
                        || take(garbage.asOwner(each.last()), each.last(), path)
                        || goWithNamespace(each.last(), path, byUid.values())
                        || release(each.last(), path, byUid.values())
                        || (!hasWorkloads && run(each.last(), path));
            } catch (ApiException e) {
                if (e.code() != 404 && e.code() != 409) {
                    throw e;
                }
                any = true;
            }
        }
        return any;
    }

    private boolean take(Garbage.@Nullable Step step, JsonNode object, String path) {
        return step instanceof Garbage.Keep keep
                ? patch(object, path, keep.field(), keep.values())
                : step instanceof Garbage.Delete delete
                        && delete(object, path, Json.object().put("propagationPolicy", delete.propagation()));
    }

    private boolean goWithNamespace(JsonNode object, String path, Collection<JsonNode> all) {
        return !Garbage.isDeleting(object)
                && all.stream()
                        .anyMatch(other -> other.path("kind").asString().equals("Namespace")
                                && Garbage.isDeleting(other)
                                && ApiPath.keyOf(other)
                                        .name()
                                        .equals(ApiPath.keyOf(object).namespace()))
                && take(new Garbage.Delete("Background"), object, path);
    }

    /** Removes the finalizers of Kubernetes' other controllers. */
    private boolean release(JsonNode object, String path, Collection<JsonNode> all) {

        if (object.path("kind").asString().equals("Namespace")
                && Garbage.isDeleting(object)
                && !object.at("/spec/finalizers").isEmpty()
                && all.stream()
                        .noneMatch(other -> ApiPath.keyOf(other)
                                .namespace()
                                .equals(ApiPath.keyOf(object).name()))) {
            return send(
                    "PUT",
                    path + "/finalize",
                    Request.JSON,
                    ((ObjectNode) object).deepCopy().set("spec", Json.object()));
        }
        return !hasWorkloads
                && Garbage.awaits(object, PROTECTIONS)
                && take(Garbage.without(object, PROTECTIONS), object, path);
    }

    /**
     * Plays the scheduler, the kubelet and the workloads' controllers. Only a Pod that the operator has made itself
     * exists.
     */
    private boolean run(JsonNode object, String path) {
        String kind = object.path("kind").asString();
        boolean builtIn = object.path("apiVersion").asString().matches("v1|(apps|batch)/v1");
        if (builtIn && kind.equals("Pod") && Garbage.isDeleting(object)) {
            return object.at("/metadata/deletionGracePeriodSeconds").asLong(0) > 0
                    && delete(object, path, Json.object().put("gracePeriodSeconds", 0));
        }
        if (builtIn && kind.equals("Pod") && !object.path("spec").has("nodeName")) {
            ObjectNode binding = Json.object()
                    .set(
                            "metadata",
                            Json.object().put("name", ApiPath.keyOf(object).name()));
            return send(
                    "POST",
                    path + "/binding",
                    Request.JSON,
                    binding.set("target", Json.object().put("name", "node")));
        }
        if (builtIn
                && object.at("/spec/type").asString("").equals("LoadBalancer")
                && object.at("/status/loadBalancer/ingress").isEmpty()) {
            return send(
                    "PATCH",
                    path + "/status",
                    Request.MERGE_PATCH,
                    Json.treeOf(Map.of(
                            "status", Map.of("loadBalancer", Map.of("ingress", List.of(Map.of("ip", "192.0.2.1")))))));
        }
        if (!builtIn
                || !ReadyStatus.KINDS.contains(kind)
                || Garbage.isDeleting(object)
                || !reported.add(
                        List.of(ApiPath.uidOf(object), object.path("spec"), object.at("/metadata/generation")))) {
            return false;
        }
        JsonNode spec = object.path("spec");
        if (!healthy.contains(spec) && !broken.contains(spec)) {
            (breaking ? broken : healthy).add(spec);
        }
        ObjectNode status = broken.contains(spec) ? ReadyStatus.ofBroken(object) : ReadyStatus.of(object);
        // A Job that has ended takes no other status.
        return !status.isEmpty()
                && !object.path("status").has("completionTime")
                && send(
                        "PATCH",
                        path + "/status",
                        Request.MERGE_PATCH,
                        Json.object().set("status", status));
    }

    private boolean patch(JsonNode object, String path, String field, List<JsonNode> values) {
        ObjectNode patch = Json.object();
        patch.putObject("metadata")
                .set("resourceVersion", object.at("/metadata/resourceVersion"))
                .putArray(field)
                .addAll(values);
        return send("PATCH", path, Request.MERGE_PATCH, patch);
    }

    private boolean delete(JsonNode object, String path, ObjectNode options) {
        return send(
                "DELETE",
                path,
                Request.JSON,
                options.set("preconditions", Json.object().put("uid", ApiPath.uidOf(object))));
    }

    private boolean send(String method, String path, String type, JsonNode body) {
        mirror.send(Request.write(method, path, type, body).with("fieldManager", "kubernetes"));
        return true;
    }
}
