package dev.watchkeeper.testkit.internal.schema;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.controlplane.internal.PodStatuses;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The status that a workload's controller would report once it has rolled out. */
public final class ReadyStatus {
    private ReadyStatus() {}

    public static final Set<String> KINDS =
            Set.of("Deployment", "StatefulSet", "ReplicaSet", "DaemonSet", "Job", "Pod", "PersistentVolumeClaim");

    public static ObjectNode of(JsonNode tree) {
        String kind = tree.path("kind").asString("");
        int replicas = tree.at("/spec/replicas").asInt(1);
        return switch (kind) {
            case "Deployment", "ReplicaSet", "DaemonSet" -> counting(tree, replicas, replicas, replicas);
            case "StatefulSet" ->
                counting(tree, replicas, replicas, replicas)
                        .put("currentReplicas", replicas)
                        .put("currentRevision", "ready")
                        .put("updateRevision", "ready");
            case "Job" -> {
                ObjectNode status = Json.object()
                        .put("succeeded", tree.at("/spec/completions").asInt(1))
                        .put("startTime", tree.at("/status/startTime").asString(now()))
                        .put("completionTime", tree.at("/status/completionTime").asString(now()));
                List.of("SuccessCriteriaMet", "Complete").forEach(type -> condition(status, type, true));
                yield status;
            }
            case "Pod" -> ofPod(tree, true);
            case "PersistentVolumeClaim" ->
                Json.object().put("phase", "Bound").set("capacity", tree.at("/spec/resources/requests"));
            default ->
                throw new IllegalArgumentException(
                        "markReady knows Deployment, StatefulSet, ReplicaSet, DaemonSet, Job, Pod and PersistentVolumeClaim, not "
                                + kind + ": write its status instead");
        };
    }

    /** The status of a workload that has so many Pods. */
    public static ObjectNode counting(JsonNode tree, int pods, int updated, int ready) {
        String kind = tree.path("kind").asString("");
        ObjectNode status = Json.object()
                .put("observedGeneration", tree.at("/metadata/generation").asLong(1));
        if (kind.equals("DaemonSet")) {
            return status.put("desiredNumberScheduled", 1)
                    .put("currentNumberScheduled", pods)
                    .put("updatedNumberScheduled", updated)
                    .put("numberReady", ready)
                    .put("numberAvailable", ready)
                    .put("numberMisscheduled", 0);
        }
        status.put("replicas", pods).put("readyReplicas", ready).put("availableReplicas", ready);
        if (kind.equals("Deployment")) {
            int wanted = tree.at("/spec/replicas").asInt(1);
            condition(status, "Available", ready >= wanted);
            condition(status, "Progressing", true)
                    .put("reason", Math.min(ready, updated) >= wanted ? "NewReplicaSetAvailable" : "ReplicaSetUpdated");
        }
        return kind.equals("ReplicaSet")
                ? status.put("fullyLabeledReplicas", pods)
                : status.put("updatedReplicas", updated);
    }

    /** The status of a Pod that never becomes Ready. A Job has none to report. */
    public static ObjectNode ofBroken(JsonNode tree) {
        return tree.path("kind").asString().equals("Pod") ? ofPod(tree, false) : Json.object();
    }

    private static ObjectNode condition(ObjectNode status, String type, boolean holds) {
        return status.withArray("/conditions")
                .addObject()
                .put("type", type)
                .put("status", holds ? "True" : "False")
                .put("lastTransitionTime", now());
    }

    private static String now() {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    }

    private static ObjectNode ofPod(JsonNode tree, boolean ready) {
        Pod pod = Codec.decode(
                JsonCodec.standard(),
                Kind.of(Pod.class),
                new Key("", tree.at("/metadata/name").asString("")),
                Json.bytes(tree));
        return (ObjectNode) Json.treeOf(PodStatuses.running(pod, ready));
    }
}
