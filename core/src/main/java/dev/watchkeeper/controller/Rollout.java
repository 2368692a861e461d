package dev.watchkeeper.controller;

import dev.watchkeeper.parts.internal.rollout.RolloutRules;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;

/**
 * Whether an object has come up, has failed, or is still on its way, judged from its status.
 *
 * <pre>{@code
 * Rollout rollout = Rollout.of(context.apply(deployment));
 * if (!rollout.isDone()) return Result.waiting("Pods", rollout.why());
 * }</pre>
 *
 * It knows Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, Pod, PersistentVolumeClaim and Service. Any other kind
 * is judged by {@code observedGeneration} and its conditions: {@code Stalled} or {@code Failed}, {@code Reconciling},
 * and {@code Ready}, {@code Available} or {@code Established}. A custom resource without any is still on its way, and a
 * built-in kind without any, such as a ConfigMap, is done.
 */
public final class Rollout {
    private final RolloutRules.Verdict verdict;
    private final String subject;

    private Rollout(RolloutRules.Verdict verdict, String subject) {
        this.verdict = verdict;
        this.subject = subject;
    }

    /** Judges an object as it was read, or as a write returned it. */
    public static Rollout of(HasMetadata object) {
        return new Rollout(
                RolloutRules.judge(Json.treeOf(object)),
                object.getKind() + " " + object.getMetadata().getName());
    }

    /**
     * Whether its present spec is in effect: Pods are up to date and available, a Job is complete, a claim is bound.
     */
    public boolean isDone() {
        return verdict.state() == RolloutRules.State.DONE;
    }

    /** Whether waiting is unlikely to help: a deadline has passed, a Job has failed, a container keeps crashing. */
    public boolean isFailed() {
        return verdict.state() == RolloutRules.State.FAILED;
    }

    /** One line for a person, such as {@code StatefulSet db: 1 of 3 Pods are ready}. */
    public String why() {
        return subject + ": " + verdict.why();
    }

    @Override
    public String toString() {
        return why();
    }
}
