package dev.watchkeeper.testkit.internal.run;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.memory.internal.Garbage;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.internal.schema.ReadyStatus;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Plays the controllers of StatefulSets, Deployments, ReplicaSets and DaemonSets, down to their Pods and claims. */
final class Workloads {
    /** The end of a revision's name, which {@link StateReader} hides. */
    static final Pattern REVISION = Pattern.compile("\\brev\\p{XDigit}{8}\\b");

    /** A spec can ask for any number. */
    private static final int MOST_PODS = 20;

    private static final String SET_REVISION = "controller-revision-hash";
    private static final String TEMPLATE_HASH = "pod-template-hash";

    /** These name or need what a bare control plane lacks. */
    private static final List<String> LEFT_OUT = List.of(
            "priorityClassName", "priority", "preemptionPolicy", "runtimeClassName", "overhead", "schedulingGates");

    private final ClusterWriter cluster;
    private final Health health;
    private final Map<String, JsonNode> templates = new HashMap<>();

    /** The UIDs of the Pods that were made for a broken spec. */
    private final Set<String> brokenPods = new HashSet<>();

    Workloads(ClusterWriter cluster, Health health) {
        this.cluster = cluster;
        this.health = health;
    }

    /** Says whether there was anything to do. */
    boolean step(JsonNode workload, Collection<JsonNode> all) {
        if (!workload.path("apiVersion").asString().equals("apps/v1")
                || Garbage.isDeleting(workload)
                || cluster.hasMade(workload)) {
            return false;
        }
        // A spec is judged when it is first seen, also if no Pod is made of it then.
        var unused = health.isBroken(workload);
        List<JsonNode> near = all.stream()
                .filter(other -> namespaceOf(other).equals(namespaceOf(workload)))
                .toList();
        return switch (workload.path("kind").asString()) {
            case "StatefulSet" -> statefulSet(workload, near);
            case "Deployment" -> deployment(workload, near);
            case "ReplicaSet", "DaemonSet" -> replicas(workload, workload, near);
            default -> false;
        };
    }

    private boolean deployment(JsonNode deployment, List<JsonNode> near) {
        String revision = revisionOf(deployment);
        boolean any = false;
        JsonNode current = null;
        List<JsonNode> pods = new ArrayList<>();
        for (JsonNode set : childrenOf(deployment, "ReplicaSet", near)) {
            pods.addAll(childrenOf(set, "Pod", near));
            if (label(set, TEMPLATE_HASH).equals(revision)) {
                current = set;
            } else if (!Garbage.isDeleting(set)) {
                childrenOf(set, "Pod", near).forEach(pod -> cluster.deleteAtOnce(pod, "pods"));
                any = cluster.deleteAtOnce(set, "replicasets");
            }
        }
        if (current == null) {
            ObjectNode set = child(deployment, "apps/v1", "ReplicaSet", deployment.at("/spec/template"));
            set.withObject("/metadata/labels").put(TEMPLATE_HASH, revision);
            set.set(
                    "spec",
                    ((ObjectNode) deployment.get("spec")).deepCopy().retain("replicas", "selector", "template"));
            set.withObject("/spec/template/metadata/labels").put(TEMPLATE_HASH, revision);
            current = cluster.create(set, "replicasets").orElse(null);
            any |= current != null;
        } else if (replicasOf(current) != replicasOf(deployment)) {
            return cluster.patch(current, "replicasets", Map.of("spec", Map.of("replicas", replicasOf(deployment))));
        }
        any |= current != null && replicas(current, deployment, near);
        return report(deployment, pods, pod -> label(pod, TEMPLATE_HASH).equals(revision), Json.object()) || any;
    }

    /** The Pods of a ReplicaSet or a DaemonSet, which are as healthy as the spec of {@code top}. */
    private boolean replicas(JsonNode set, JsonNode top, List<JsonNode> near) {
        List<JsonNode> pods = childrenOf(set, "Pod", near);
        String revision = revisionOf(set);
        Predicate<JsonNode> updated =
                pod -> !isKind(set, "DaemonSet") || label(pod, SET_REVISION).equals(revision);
        boolean any = false;
        int kept = 0;
        // A scale-down keeps the Pods that are Ready, as the real controller does.
        for (JsonNode pod : pods.stream()
                .sorted(Comparator.comparing(each -> !isReady(each)))
                .toList()) {
            if (!Garbage.isDeleting(pod) && !(updated.test(pod) && kept++ < podsOf(set))) {
                any = cluster.deleteAtOnce(pod, "pods");
            } else {
                any |= recover(pod, top);
            }
        }
        for (; kept < podsOf(set); kept++) {
            ObjectNode pod = pod(set, set.at("/spec/template"), kept);
            pod.withObject("/metadata").put("generateName", nameOf(top) + "-");
            if (isKind(set, "DaemonSet")) {
                pod.withObject("/metadata/labels").put(SET_REVISION, revision);
            }
            any |= start(pod, health.isBroken(top));
        }
        return report(set, pods, updated, Json.object()) || any;
    }

    private boolean statefulSet(JsonNode set, List<JsonNode> near) {
        String update = Text.shorten(nameOf(set), 50).replaceAll("[^\\w.-]", "") + "-" + revisionOf(set);
        templates.put(update, set.at("/spec/template"));
        String current = set.at("/status/currentRevision").asString(update);
        boolean rolls = !set.at("/spec/updateStrategy/type").asString("").equals("OnDelete");
        int first = set.at("/spec/ordinals/start").asInt(0);
        long partition = rolls
                ? first + set.at("/spec/updateStrategy/rollingUpdate/partition").asLong(0)
                : 0;
        Map<Integer, JsonNode> pods = new TreeMap<>();
        near.stream()
                .filter(pod -> isKind(pod, "Pod") && nameOf(pod).matches(Pattern.quote(nameOf(set)) + "-\\d{1,9}"))
                .forEach(pod -> pods.put(
                        Integer.valueOf(nameOf(pod).substring(nameOf(set).length() + 1)), pod));
        Predicate<JsonNode> updated = pod -> label(pod, SET_REVISION).equals(update);
        boolean any = false;
        for (Map.Entry<Integer, JsonNode> each : pods.entrySet()) {
            JsonNode pod = each.getValue();
            if (Garbage.isDeleting(pod)) {
                continue;
            }
            if (controllerOf(pod).isEmpty()) {
                any = cluster.addOwner(pod, "pods", referenceTo(set));
            } else if (each.getKey() < first || each.getKey() >= first + podsOf(set)) {
                any = cluster.delete(pod, "pods");
                claimsOf(set, each.getKey(), near, "whenScaled")
                        .forEach(claim -> cluster.delete(claim, "persistentvolumeclaims"));
            } else if (rolls && each.getKey() >= partition && !updated.test(pod)) {
                any = cluster.deleteAtOnce(pod, "pods");
            } else if (updated.test(pod)) {
                any |= recover(pod, set);
            }
        }
        for (int ordinal = first; ordinal < first + podsOf(set); ordinal++) {
            for (JsonNode claim : claimsOf(set, ordinal, near, "whenDeleted")) {
                any |= controllerOf(claim).isEmpty()
                        && cluster.addOwner(claim, "persistentvolumeclaims", referenceTo(set));
            }
            if (!pods.containsKey(ordinal)) {
                any |= startMember(
                        set, ordinal, ordinal < partition && templates.containsKey(current) ? current : update, near);
            }
        }
        List<JsonNode> own = childrenOf(set, "Pod", near);
        boolean done = rolls && own.size() == podsOf(set) && own.stream().allMatch(updated.and(Workloads::isReady));
        String settled = done ? update : current;
        ObjectNode revisions = Json.object()
                .put("currentRevision", settled)
                .put("updateRevision", update)
                .put(
                        "currentReplicas",
                        own.stream()
                                .filter(pod -> label(pod, SET_REVISION).equals(settled))
                                .count());
        return report(set, own, updated, revisions) || any;
    }

    /** Those that the set's retention policy deletes on some occasion. */
    private static List<JsonNode> claimsOf(JsonNode set, int ordinal, List<JsonNode> near, String occasion) {
        return near.stream()
                .filter(claim -> set.at("/spec/persistentVolumeClaimRetentionPolicy/" + occasion)
                                .asString("")
                                .equals("Delete")
                        && isKind(claim, "PersistentVolumeClaim")
                        && set.at("/spec/volumeClaimTemplates")
                                .valueStream()
                                .anyMatch(template -> nameOf(claim).equals(claimName(template, set, ordinal))))
                .toList();
    }

    private static String claimName(JsonNode template, JsonNode set, int ordinal) {
        return nameOf(template) + "-" + nameOf(set) + "-" + ordinal;
    }

    private boolean startMember(JsonNode set, int ordinal, String revision, List<JsonNode> near) {
        String name = nameOf(set) + "-" + ordinal;
        ObjectNode pod = pod(set, requireNonNull(templates.get(revision)), ordinal);
        pod.withObject("/metadata").put("name", name).remove("generateName");
        pod.withObject("/metadata/labels")
                .put(SET_REVISION, revision)
                .put("statefulset.kubernetes.io/pod-name", name)
                .put("apps.kubernetes.io/pod-index", Integer.toString(ordinal));
        pod.withObject("/spec")
                .put("hostname", name)
                .put("subdomain", set.at("/spec/serviceName").asString(""));
        for (JsonNode template : set.at("/spec/volumeClaimTemplates")) {
            String claimName = claimName(template, set, ordinal);
            Optional<JsonNode> claim = near.stream()
                    .filter(other -> isKind(other, "PersistentVolumeClaim")
                            && nameOf(other).equals(claimName))
                    .findFirst()
                    .or(() -> cluster.create(claim(set, template, claimName), "persistentvolumeclaims"));
            if (claim.isEmpty() || Garbage.isDeleting(claim.get())) {
                return false;
            }
            ArrayNode volumes = pod.withArray("/spec/volumes");
            volumes.removeIf(volume -> volume.path("name").asString("").equals(nameOf(template)));
            volumes.addObject()
                    .put("name", nameOf(template))
                    .putObject("persistentVolumeClaim")
                    .put("claimName", claimName);
        }
        return start(pod, health.isBroken(set));
    }

    private static ObjectNode claim(JsonNode set, JsonNode template, String name) {
        ObjectNode claim = child(set, "v1", "PersistentVolumeClaim", template);
        claim.withObject("/metadata").put("name", name).remove(List.of("generateName", "ownerReferences"));
        if (template.at("/metadata/ownerReferences") instanceof ArrayNode owners) {
            claim.withObject("/metadata").set("ownerReferences", owners);
        }
        set.at("/spec/selector/matchLabels").forEachEntry(claim.withObject("/metadata/labels")::set);
        return claim;
    }

    private static ObjectNode pod(JsonNode owner, JsonNode template, int number) {
        ObjectNode pod = child(owner, "v1", "Pod", template);
        pod.withObject("/spec").put("nodeName", "node-" + (number % 3 + 1)).remove(LEFT_OUT);
        return pod;
    }

    private static ObjectNode child(JsonNode owner, String apiVersion, String kind, JsonNode template) {
        ObjectNode child = ((ObjectNode) template).deepCopy().retain("metadata", "spec");
        child.put("apiVersion", apiVersion)
                .put("kind", kind)
                .withObject("/metadata")
                .retain("labels", "annotations", "finalizers")
                .put("namespace", namespaceOf(owner))
                .put("generateName", nameOf(owner) + "-")
                .putArray("ownerReferences")
                .add(referenceTo(owner));
        return child;
    }

    private boolean start(ObjectNode pod, boolean broken) {
        JsonNode made = cluster.create(pod, "pods").orElse(null);
        if (made == null) {
            return false;
        }
        if (broken) {
            brokenPods.add(ApiPath.uidOf(made));
        }
        return cluster.report(made, "pods", broken ? ReadyStatus.ofBroken(made) : ReadyStatus.of(made));
    }

    /** A Pod of the present template is not replaced when the rest of the spec is mended, so it becomes Ready. */
    private boolean recover(JsonNode pod, JsonNode workload) {
        return brokenPods.contains(ApiPath.uidOf(pod))
                && !isReady(pod)
                && !Garbage.isDeleting(pod)
                && !health.isBroken(workload)
                && cluster.report(pod, "pods", ReadyStatus.of(pod));
    }

    /** Pods beyond {@link #MOST_PODS} are counted as if they were like the others. */
    private boolean report(JsonNode workload, List<JsonNode> pods, Predicate<JsonNode> updated, ObjectNode more) {
        ToIntFunction<Predicate<JsonNode>> count = which -> {
            int number = (int) pods.stream().filter(which).count();
            return number == MOST_PODS ? Math.max(number, replicasOf(workload)) : number;
        };
        ObjectNode status = ReadyStatus.counting(
                workload,
                count.applyAsInt(pod -> true),
                count.applyAsInt(updated),
                count.applyAsInt(Workloads::isReady));
        return cluster.report(
                workload, workload.path("kind").asString().toLowerCase(Locale.ROOT) + "s", status.setAll(more));
    }

    static boolean isReady(JsonNode pod) {
        return !Garbage.isDeleting(pod)
                && pod.at("/status/conditions")
                        .valueStream()
                        .anyMatch(
                                condition -> condition.path("type").asString("").equals("Ready")
                                        && condition.path("status").asString("").equals("True"));
    }

    private static List<JsonNode> childrenOf(JsonNode owner, String kind, List<JsonNode> near) {
        return near.stream()
                .filter(other -> isKind(other, kind) && controllerOf(other).equals(ApiPath.uidOf(owner)))
                .toList();
    }

    /** Its UID; empty if there is none. */
    static String controllerOf(JsonNode object) {
        return object.at("/metadata/ownerReferences")
                .valueStream()
                .filter(reference -> reference.path("controller").asBoolean(false))
                .map(reference -> reference.path("uid").asString())
                .findFirst()
                .orElse("");
    }

    private static ObjectNode referenceTo(JsonNode owner) {
        return ((ObjectNode) Step.nameOf(owner).without("metadata"))
                .put("name", nameOf(owner))
                .put("uid", ApiPath.uidOf(owner))
                .put("controller", true)
                .put("blockOwnerDeletion", true);
    }

    private static String revisionOf(JsonNode workload) {
        return "rev%08x".formatted(Arrays.hashCode(Json.sortedBytes(workload.at("/spec/template"))));
    }

    static int replicasOf(JsonNode workload) {
        return workload.at("/spec/replicas").asInt(1);
    }

    private static int podsOf(JsonNode workload) {
        return Math.min(MOST_PODS, replicasOf(workload));
    }

    static boolean isKind(JsonNode object, String kind) {
        return object.path("kind").asString().equals(kind)
                && object.path("apiVersion").asString().matches("v1|(apps|batch|policy)/v1");
    }

    private static String label(JsonNode object, String name) {
        return object.at("/metadata/labels").path(name).asString("");
    }

    private static String nameOf(JsonNode object) {
        return ApiPath.keyOf(object).name();
    }

    private static String namespaceOf(JsonNode object) {
        return ApiPath.keyOf(object).namespace();
    }
}
