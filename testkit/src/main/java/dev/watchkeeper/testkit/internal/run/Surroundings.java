package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.memory.internal.Garbage;
import dev.watchkeeper.testkit.internal.schema.ReadyStatus;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What a cluster does by itself, for one run's objects and without delay: it collects garbage, runs workloads, binds
 * and grows claims, and keeps disruption budgets. A real garbage collector that gets there first does no harm.
 */
public final class Surroundings {
    /** For claims that name none. A claim can grow only if its class says so. */
    public static final String STORAGE_CLASS = "explored";

    private static final String PROTECTIONS = "kubernetes\\.io/pvc?-protection";

    final Health health;
    final ClusterWriter cluster;
    private final Mirror mirror;
    private final Workloads workloads;
    private final Set<List<Object>> reported = new HashSet<>();

    Surroundings(Mirror mirror, Health health, BiConsumer<String, ApiException> onRefusal) {
        this.health = health;
        this.mirror = mirror;
        cluster = new ClusterWriter(mirror, onRefusal);
        workloads = new Workloads(cluster, health);
    }

    public static ObjectNode storageClass(String name) {
        ObjectNode storageClass = Json.object()
                .put("apiVersion", "storage.k8s.io/v1")
                .put("kind", "StorageClass")
                .put("provisioner", "watchkeeper.dev/" + STORAGE_CLASS)
                .put("allowVolumeExpansion", true);
        storageClass.putObject("metadata").put("name", name);
        return storageClass;
    }

    /** Takes each object one step further, and says whether there was any to take. */
    boolean step(List<Mirror.Change> objects, Set<String> goneUids) {
        Map<String, JsonNode> byUid = new LinkedHashMap<>();
        objects.forEach(each -> byUid.put(ApiPath.uidOf(each.last()), each.last()));
        var garbage = new Garbage(byUid, goneUids);
        boolean any = false;
        for (Mirror.Change each : objects) {
            String path = each.feed().path.object(ApiPath.keyOf(each.last()));
            try {
                any |= take(garbage.asDependent(each.last()), each.last(), path)
                        || take(garbage.asOwner(each.last()), each.last(), path)
                        || goWithNamespace(each.last(), path, byUid.values())
                        || finalizeNamespace(each.last(), path, byUid.values())
                        || (!mirror.hasWorkloads && run(each.last(), path, byUid.values()));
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
                ? cluster.setInMetadata(object, path, keep.field(), keep.values())
                : step instanceof Garbage.Delete delete
                        && cluster.delete(object, path, Json.object().put("propagationPolicy", delete.propagation()));
    }

    private boolean goWithNamespace(JsonNode object, String path, Collection<JsonNode> all) {
        return !Garbage.isDeleting(object)
                && all.stream()
                        .anyMatch(other -> Workloads.isKind(other, "Namespace")
                                && Garbage.isDeleting(other)
                                && ApiPath.keyOf(other)
                                        .name()
                                        .equals(ApiPath.keyOf(object).namespace()))
                && take(new Garbage.Delete("Background"), object, path);
    }

    private boolean finalizeNamespace(JsonNode object, String path, Collection<JsonNode> all) {
        return Workloads.isKind(object, "Namespace")
                && Garbage.isDeleting(object)
                && !object.at("/spec/finalizers").isEmpty()
                && all.stream()
                        .noneMatch(other -> ApiPath.keyOf(other)
                                .namespace()
                                .equals(ApiPath.keyOf(object).name()))
                && cluster.send(
                        "PUT",
                        path + "/finalize",
                        Request.JSON,
                        ((ObjectNode) object).deepCopy().set("spec", Json.object()));
    }

    private boolean run(JsonNode object, String path, Collection<JsonNode> all) {
        if (Garbage.awaits(object, PROTECTIONS)) {
            return !isInUse(object, all) && take(Garbage.without(object, PROTECTIONS), object, path);
        }
        String kind = object.path("kind").asString();
        return Workloads.isKind(object, kind)
                && switch (kind) {
                    case "Pod" -> pod(object, path);
                    // A Job that has ended takes no other status.
                    case "Job" -> !object.path("status").has("completionTime") && makeReady(object, path);
                    case "PersistentVolumeClaim" -> claim(object, path);
                    case "Service" -> balance(object, path);
                    case "PodDisruptionBudget" -> budget(object, path, all);
                    default -> workloads.step(object, all);
                };
    }

    private static boolean isInUse(JsonNode claim, Collection<JsonNode> all) {
        return all.stream()
                .filter(pod -> Workloads.isKind(pod, "Pod")
                        && ApiPath.keyOf(pod)
                                .namespace()
                                .equals(ApiPath.keyOf(claim).namespace()))
                .flatMap(pod -> pod.at("/spec/volumes").valueStream())
                .anyMatch(volume -> volume.at("/persistentVolumeClaim/claimName")
                        .asString("")
                        .equals(ApiPath.keyOf(claim).name()));
    }

    /** Plays the scheduler and the kubelet. */
    private boolean pod(JsonNode pod, String path) {
        if (Garbage.isDeleting(pod)) {
            return pod.at("/metadata/deletionGracePeriodSeconds").asLong(0) > 0 && cluster.deleteAtOnce(pod, "pods");
        }
        if (!pod.path("spec").has("nodeName")) {
            return pod.at("/spec/schedulingGates").isEmpty()
                    && cluster.send(
                            "POST",
                            path + "/binding",
                            Request.JSON,
                            Json.treeOf(Map.of(
                                    "metadata",
                                    Map.of("name", ApiPath.keyOf(pod).name()),
                                    "target",
                                    Map.of("name", "node-1"))));
        }
        return !cluster.hasMade(pod) && makeReady(pod, path);
    }

    private boolean claim(JsonNode claim, String path) {
        if (!claim.path("spec").has("storageClassName")) {
            return cluster.patch(
                    claim, "persistentvolumeclaims", Map.of("spec", Map.of("storageClassName", STORAGE_CLASS)));
        }
        String storageClass = claim.at("/spec/storageClassName").asString("");
        if (!storageClass.isEmpty() && !claim.path("status").has("capacity")) {
            mirror.leftovers()
                    .provide(
                            "/apis/storage.k8s.io/v1/storageclasses",
                            storageClass(storageClass),
                            !storageClass.equals(STORAGE_CLASS));
        }
        return makeReady(claim, path);
    }

    private boolean balance(JsonNode service, String path) {
        return service.at("/spec/type").asString("").equals("LoadBalancer")
                && service.at("/status/loadBalancer/ingress").isEmpty()
                && cluster.send(
                        "PATCH",
                        path + "/status",
                        Request.MERGE_PATCH,
                        Json.treeOf(Map.of(
                                "status",
                                Map.of("loadBalancer", Map.of("ingress", List.of(Map.of("ip", "192.0.2.1")))))));
    }

    /** The server allows an eviction only by a status that is current. */
    private boolean budget(JsonNode budget, String path, Collection<JsonNode> all) {
        List<JsonNode> pods = all.stream()
                .filter(pod -> Workloads.isKind(pod, "Pod")
                        && ApiPath.keyOf(pod)
                                .namespace()
                                .equals(ApiPath.keyOf(budget).namespace())
                        && ApiPath.selects(budget.at("/spec/selector"), pod))
                .toList();
        Set<String> owners = pods.stream().map(Workloads::controllerOf).collect(Collectors.toSet());
        int expected = Math.max(
                pods.size(),
                all.stream()
                        .filter(owner -> owners.contains(ApiPath.uidOf(owner)))
                        .mapToInt(Workloads::replicasOf)
                        .sum());
        int healthy = (int) pods.stream().filter(Workloads::isReady).count();
        int desired = budget.path("spec").has("maxUnavailable")
                ? Math.max(0, expected - share(budget.at("/spec/maxUnavailable"), expected))
                : share(budget.at("/spec/minAvailable"), expected);
        ObjectNode status = Json.object()
                .put("observedGeneration", budget.at("/metadata/generation").asInt())
                .put("expectedPods", expected)
                .put("currentHealthy", healthy)
                .put("desiredHealthy", desired)
                .put("disruptionsAllowed", Math.max(0, healthy - desired));
        return (budget.path("status").has("disruptedPods")
                        || status.propertyStream()
                                .anyMatch(each -> each.getValue().asInt()
                                        != budget.path("status")
                                                .path(each.getKey())
                                                .asInt(0)))
                && cluster.send(
                        "PATCH",
                        path + "/status",
                        Request.MERGE_PATCH,
                        Json.object().set("status", status.putNull("disruptedPods")));
    }

    private static int share(JsonNode numberOrPercent, int whole) {
        return numberOrPercent.isString()
                ? (Integer.parseInt(numberOrPercent.asString().replace("%", "")) * whole + 99) / 100
                : numberOrPercent.asInt(0);
    }

    private boolean makeReady(JsonNode object, String path) {
        if (Garbage.isDeleting(object) || !reported.add(List.of(ApiPath.uidOf(object), object.path("spec")))) {
            return false;
        }
        ObjectNode status = !Workloads.isKind(object, "PersistentVolumeClaim") && health.isBroken(object)
                ? ReadyStatus.ofBroken(object)
                : ReadyStatus.of(object);
        return !status.isEmpty()
                && cluster.send(
                        "PATCH",
                        path + "/status",
                        Request.MERGE_PATCH,
                        Json.object().set("status", status));
    }
}
