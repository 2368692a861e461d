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
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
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
        String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
        ObjectNode status = Json.object();
        BiConsumer<Integer, String> counts = (count, fields) -> {
            status.put("observedGeneration", tree.at("/metadata/generation").asLong(1));
            Pattern.compile(" ").splitAsStream(fields).forEach(field -> status.put(field, count));
        };
        Consumer<String> holds = type -> status.withArray("/conditions")
                .addObject()
                .put("type", type)
                .put("status", "True")
                .put("lastTransitionTime", now);
        switch (kind) {
            case "Deployment" -> {
                counts.accept(replicas, "replicas updatedReplicas readyReplicas availableReplicas");
                holds.accept("Available");
            }
            case "StatefulSet" -> {
                counts.accept(replicas, "replicas currentReplicas updatedReplicas readyReplicas availableReplicas");
                status.put("currentRevision", "ready").put("updateRevision", "ready");
            }
            case "ReplicaSet" ->
                counts.accept(replicas, "replicas fullyLabeledReplicas readyReplicas availableReplicas");
            case "DaemonSet" -> {
                counts.accept(
                        1,
                        "desiredNumberScheduled currentNumberScheduled updatedNumberScheduled numberReady numberAvailable");
                status.put("numberMisscheduled", 0);
            }
            case "Job" -> {
                status.put("succeeded", tree.at("/spec/completions").asInt(1))
                        .put("startTime", tree.at("/status/startTime").asString(now))
                        .put("completionTime", tree.at("/status/completionTime").asString(now));
                List.of("SuccessCriteriaMet", "Complete").forEach(holds);
            }
            case "Pod" -> status.setAll(ofPod(tree, true));
            case "PersistentVolumeClaim" ->
                status.put("phase", "Bound").set("capacity", tree.at("/spec/resources/requests"));
            default ->
                throw new IllegalArgumentException(
                        "markReady knows Deployment, StatefulSet, ReplicaSet, DaemonSet, Job, Pod and PersistentVolumeClaim, not "
                                + kind + ": write its status instead");
        }
        return status;
    }

    /** The status of one whose new Pods never become Ready; empty if it has none to report. */
    public static ObjectNode ofBroken(JsonNode tree) {
        if (tree.path("kind").asString().equals("Pod")) {
            return ofPod(tree, false);
        }
        ObjectNode status = of(tree);
        if (tree.path("kind").asString().matches("Job|PersistentVolumeClaim")) {
            return Json.object();
        }
        Stream.of("readyReplicas", "availableReplicas", "numberReady", "numberAvailable")
                .filter(status::has)
                .forEach(field -> status.put(field, 0));
        status.path("conditions").forEach(condition -> ((ObjectNode) condition).put("status", "False"));
        return status;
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
