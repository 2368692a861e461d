package dev.watchkeeper.workloads;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.parts.internal.rollout.RolloutRules;
import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the Pod to restart next, from one live list. It writes nothing, and asks after each Pod's health once. */
final class RestartOrder {
    /** A Pod to restart, or why there is none. */
    record Step(@Nullable Pod pod, String reason, String message) {
        static Step restart(Pod pod) {
            return new Step(pod, "", "");
        }
    }

    /** In place of a proven revision: the Pods have never all been healthy. */
    static final String NONE = "none";

    /** The same for Pods whose past is not known, as after their StatefulSet was adopted. */
    static final String UNKNOWN = "unknown";

    /** The oldest first. */
    private static final Comparator<Pod> BY_AGE =
            Comparator.comparing(pod -> pod.getMetadata().getCreationTimestamp());

    private final StatefulSet set;
    private final List<Pod> pods;
    private final RollingRestart.Health health;
    private final Map<String, Optional<String>> complaints = new HashMap<>();

    /** {@code listed} are sorted by ordinal. */
    RestartOrder(StatefulSet set, List<Pod> listed, RollingRestart.Health health) {
        this.set = set;
        this.health = health;
        pods = listed.stream()
                .filter(pod ->
                        StatefulSets.reference(pod, set.getMetadata().getUid()).isPresent())
                .toList();
    }

    private static String name(Pod pod) {
        return pod.getMetadata().getName();
    }

    private static String revision(Pod pod) {
        return pod.getMetadata().getLabels().getOrDefault("controller-revision-hash", "");
    }

    static boolean isReady(Pod pod) {
        return pod.getStatus() != null
                && pod.getStatus().getConditions().stream()
                        .anyMatch(condition ->
                                "Ready".equals(condition.getType()) && "True".equals(condition.getStatus()));
    }

    private boolean isOutdated(Pod pod) {
        return !revision(pod).equals(set.getStatus().getUpdateRevision());
    }

    List<Pod> outdated() {
        return pods.stream().filter(this::isOutdated).toList();
    }

    /** For a StatefulSet that has no record: the oldest Pod's revision, if that Pod is healthy or wanted. */
    String likelyProven() {
        Pod oldest = Collections.min(pods, BY_AGE);
        return !isOutdated(oldest) || complaint(oldest).isEmpty() ? revision(oldest) : unproven();
    }

    /** {@link #NONE} if the StatefulSet and all of its Pods were made under a {@link RollingRestart}. */
    String unproven() {
        String made = set.getMetadata().getCreationTimestamp();
        return RollingRestart.CREATED.equals(Annotations.get(set, RolloutRules.ROLLING_RESTART))
                        && pods.stream()
                                .allMatch(pod ->
                                        pod.getMetadata().getCreationTimestamp().compareTo(made) >= 0)
                ? NONE
                : UNKNOWN;
    }

    /** {@code proven} is the last revision at which all Pods were healthy. */
    Step next(String proven, Comparator<Pod> order) {
        Optional<Pod> going = pods.stream().filter(Pod::isMarkedForDeletion).findFirst();
        if (going.isPresent()) {
            return new Step(null, "Restarting", "The Pod " + name(going.get()) + " is stopping");
        }
        // The lowest first, as Kubernetes makes no Pod while one before it is not ready.
        Optional<Pod> broken = outdated().stream()
                .filter(pod -> !isReady(pod))
                .filter(pod -> wasNeverHealthy(pod, proven)
                        || Rollout.of(pod).isFailed()
                        || !mayBeUpsetByARestart(pod, proven))
                .findFirst();
        if (broken.isPresent()) {
            return Step.restart(broken.get());
        }
        Optional<String> absent = unavailable();
        if (absent.isPresent()) {
            return new Step(null, "WaitingForPods", absent.get());
        }
        Comparator<Pod> turn = order.thenComparing(
                Comparator.comparingInt(StatefulSets::ordinal).reversed());
        Optional<String> unhealthy = unhealthy();
        return outdated().stream()
                .filter(pod -> unhealthy.isEmpty() || isVictim(pod, proven))
                .min(turn)
                .map(Step::restart)
                .orElseGet(() -> new Step(null, "WaitingForHealth", unhealthy.orElseThrow()));
    }

    /**
     * Whether a bad spec seems to be why a Pod is unhealthy. A check may be about the whole database, so that all Pods
     * fail it. So once a restart has not helped, no other Pod is taken for a victim.
     */
    private boolean isVictim(Pod outdated, String proven) {
        return wasNeverHealthy(outdated, proven)
                && complaint(outdated).isPresent()
                && pods.stream()
                        .filter(pod -> !isOutdated(pod))
                        .filter(pod -> !revision(pod).equals(proven) || BY_AGE.compare(pod, outdated) > 0)
                        .allMatch(pod -> complaint(pod).isEmpty());
    }

    private static boolean wasNeverHealthy(Pod pod, String proven) {
        return !revision(pod).equals(proven) && !proven.equals(UNKNOWN);
    }

    /** In some databases one Pod's restart makes the others unready for a while. */
    private boolean mayBeUpsetByARestart(Pod unready, String proven) {
        boolean parallel = "Parallel".equals(set.getSpec().getPodManagementPolicy());
        return pods.stream().anyMatch(pod -> (!isOutdated(pod) || wasNeverHealthy(pod, proven)) && !isReady(pod))
                || missing().anyMatch(ordinal -> parallel || ordinal < StatefulSets.ordinal(unready));
    }

    private IntStream missing() {
        int first = StatefulSets.firstOrdinal(set);
        Set<Integer> present = pods.stream().map(StatefulSets::ordinal).collect(Collectors.toSet());
        return IntStream.range(first, first + StatefulSets.replicas(set)).filter(ordinal -> !present.contains(ordinal));
    }

    private Optional<String> unavailable() {
        int replicas = StatefulSets.replicas(set);
        boolean settling = requireNonNullElse(set.getSpec().getMinReadySeconds(), 0) > 0
                && (requireNonNullElse(set.getStatus().getAvailableReplicas(), 0) < replicas
                        || requireNonNullElse(set.getStatus().getUpdatedReplicas(), 0)
                                != pods.size() - outdated().size());
        return Stream.of(
                        pods.stream()
                                .filter(pod -> !isReady(pod))
                                .map(pod -> Rollout.of(pod).why()),
                        missing()
                                .mapToObj(ordinal ->
                                        "There is no Pod " + set.getMetadata().getName() + "-" + ordinal + " yet"),
                        Stream.of("The StatefulSet is scaling down").filter(unused -> pods.size() > replicas),
                        Stream.of("A Pod has not been ready for minReadySeconds yet")
                                .filter(unused -> settling))
                .flatMap(reasons -> reasons)
                .findFirst();
    }

    Optional<String> unhealthy() {
        return pods.stream().flatMap(pod -> complaint(pod).stream()).findFirst();
    }

    private Optional<String> complaint(Pod pod) {
        return complaints.computeIfAbsent(name(pod), name -> {
            String unhealthy = "The Pod " + name + " is not healthy";
            try {
                return isReady(pod) && health.isHealthy(pod) ? Optional.empty() : Optional.of(unhealthy);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException("interrupted while checking the Pod " + name, e);
            } catch (Exception e) {
                return Optional.of(unhealthy + ": " + Text.of(e));
            }
        });
    }
}
