package dev.watchkeeper.parts.internal.page;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.parts.internal.rollout.RolloutRules;
import dev.watchkeeper.runtime.internal.Passwords;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Says how far an object's children have come. A workload's status only counts its Pods, so for one that is not done
 * the server is asked for the Pods' own reason, and for the Event that tells why a Pod could not be made.
 */
public final class ChildStates {
    private static final Set<String> WORKLOADS =
            Set.of("apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "apps/ReplicaSet", "batch/Job");
    private static final int MOST_ASKED = 10;
    private static final int MOST_PODS = 200;

    private final Lookups lookups;
    private int asked;

    /** For one answer of the page. */
    ChildStates(Lookups lookups) {
        this.lookups = lookups;
    }

    /** For a kind that a controller owns. */
    public static void declareRights(SiteSpec<?> site, Watch<?> owned) {
        if (isWorkload(owned.kind())) {
            Stream.of(Kind.of(Pod.class), Kind.of(Event.class)).forEach(kind -> site.need(owned, kind, "", "list"));
        }
    }

    private static boolean isWorkload(Kind<?> kind) {
        return WORKLOADS.contains(kind.group() + "/" + kind.name());
    }

    /** A line for each child that has a status, those that are not done first. */
    List<String> of(List<ControllerFacts.Child> children, boolean withDone) {
        List<String> open = new ArrayList<>();
        List<String> done = new ArrayList<>();
        for (ControllerFacts.Child child : children) {
            JsonNode object = Json.tree(child.object().json());
            if (object.has("status") && !Packed.of(child.object()).isPartial()) {
                RolloutRules.Verdict verdict = RolloutRules.judge(object);
                if (verdict.state() != RolloutRules.State.DONE) {
                    open.add(child + ": " + verdict.why() + reasons(child, object));
                } else if (withDone) {
                    done.add(child + ": " + verdict.why());
                }
            }
        }
        return Stream.concat(open.stream(), done.stream())
                .map(line -> Text.line(Passwords.hideIn(line), 2000))
                .toList();
    }

    private String reasons(ControllerFacts.Child child, JsonNode workload) {
        if (!isWorkload(child.object().kind()) || asked++ >= MOST_ASKED) {
            return "";
        }
        ControllerServices cluster = child.site().services;
        try {
            return Stream.concat(
                            worstPod(cluster, child.object(), workload).stream(),
                            lacksPods(workload) ? lastRefusal(cluster, child.object()).stream() : Stream.empty())
                    .map(reason -> "; " + reason)
                    .collect(Collectors.joining());
        } catch (Lookups.Unanswered e) {
            asked = MOST_ASKED;
            return "; its Pods' reason is not known, as " + e.getMessage();
        }
    }

    private List<String> worstPod(ControllerServices cluster, Snapshot<?> child, JsonNode workload) {
        Selector selector = Selector.of(JsonCodec.standard()
                .decodeWhatFits(Json.bytes(workload.at("/spec/selector")), LabelSelector.class)
                .orElseThrow());
        return lookups.list(
                cluster,
                Kind.of(Pod.class),
                child.uid(),
                pods -> Request.get(pods.path(child.namespace()))
                        .with("labelSelector", selector)
                        .with("limit", MOST_PODS),
                pods -> pods
                        .valueStream()
                        .map(pod -> ((ObjectNode) pod).put("apiVersion", "v1").put("kind", "Pod"))
                        .filter(pod -> RolloutRules.judge(pod).state() != RolloutRules.State.DONE)
                        .max(Comparator.comparing(
                                (JsonNode pod) -> RolloutRules.judge(pod).state()))
                        .map(pod -> "Pod " + pod.at("/metadata/name").asString("") + ": "
                                + RolloutRules.judge(pod).why() + lastExit(pod))
                        .stream()
                        .toList());
    }

    private static String lastExit(JsonNode pod) {
        return Stream.of("initContainerStatuses", "containerStatuses")
                .flatMap(list -> pod.path("status").path(list).valueStream())
                .filter(container -> !container.path("ready").asBoolean(false))
                .flatMap(container ->
                        Stream.of(container.at("/state/terminated"), container.at("/lastState/terminated")))
                .filter(exit -> exit.path("exitCode").asInt(0) != 0)
                .findFirst()
                .map(exit -> " (last exit " + exit.path("exitCode").asInt(0) + ", "
                        + exit.path("reason").asString("Error") + ")")
                .orElse("");
    }

    /**
     * A Deployment has the refusal in a condition. An Event outlasts its cause, so it counts only while Pods are
     * missing.
     */
    private static boolean lacksPods(JsonNode workload) {
        JsonNode status = workload.path("status");
        return switch (workload.path("kind").asString("")) {
            case "StatefulSet", "ReplicaSet" ->
                status.path("replicas").asInt(0) < workload.at("/spec/replicas").asInt(1);
            case "DaemonSet" ->
                status.path("currentNumberScheduled").asInt(0)
                        < status.path("desiredNumberScheduled").asInt(0);
            case "Job" ->
                status.path("active").asInt(0)
                        < workload.at("/spec/parallelism").asInt(1);
            default -> false;
        };
    }

    private List<String> lastRefusal(ControllerServices cluster, Snapshot<?> child) {
        return lookups.list(
                cluster,
                Kind.of(Event.class),
                child.uid(),
                events -> Request.get(events.path(child.namespace()))
                        .with("fieldSelector", "reason=FailedCreate,involvedObject.uid=" + child.uid()),
                events -> events
                        .valueStream()
                        .max(Comparator.comparing(
                                (JsonNode event) -> event.path("lastTimestamp").asString("")))
                        .map(event -> "at " + event.path("lastTimestamp").asString("an unknown time") + ", "
                                + event.path("message").asString(""))
                        .stream()
                        .toList());
    }
}
