package dev.watchkeeper.workloads;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.parts.internal.rollout.RolloutRules;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.RollingUpdateStatefulSetStrategy;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.apps.StatefulSetUpdateStrategy;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import tools.jackson.databind.node.ObjectNode;

/**
 * Restarts a StatefulSet's outdated Pods one at a time, in an order and after a check that the operator chooses.
 * Immutable.
 *
 * <pre>{@code
 * StatefulSet set = context.apply(RollingRestart.prepare(context, desired));
 * return RollingRestart.of(set).inOrder(Comparator.comparing(this::isLeader)).whenHealthy(this::isInSync).run(context);
 * }</pre>
 */
public final class RollingRestart {
    /** The operator's own check of a Pod that Kubernetes calls Ready. It may ask the database. */
    @FunctionalInterface
    public interface Health {
        /** An exception counts as false. */
        boolean isHealthy(Pod pod) throws Exception;
    }

    /** The last revision at which all Pods were healthy. A Pod of any other may be the victim of a bad spec. */
    static final String PROVEN = "watchkeeper.dev/healthy-revision";

    /** The mark of a StatefulSet that has been under a rolling restart from its first write. */
    static final String CREATED = "created";

    /** Follows that revision until the Pods have passed the check again, as an undo leads back to the same one. */
    private static final String UNDER_WAY = ",restarting";

    /** A partition that no Pod reaches. */
    private static final Integer NO_POD = Integer.MAX_VALUE;

    private static final String ON_DELETE = "OnDelete";

    /** No watch tells of the operator's check, or of a disruption budget. */
    private static final Duration AGAIN = Duration.ofSeconds(3);

    private final StatefulSet set;
    private final Comparator<Pod> order;
    private final Health health;

    private RollingRestart(StatefulSet set, Comparator<Pod> order, Health health) {
        this.set = set;
        this.order = order;
        this.health = health;
    }

    /** Adds the rights that {@link #run} needs to the derived role. The controller must also own StatefulSets. */
    public static void declare(ControllerBuilder<?> controller) {
        controller.needs(Pod.class, "get", "list", "delete").needsSubresource(Pod.class, "eviction", "create");
    }

    /** Returns a copy to apply, whose Pods Kubernetes does not restart by itself. */
    public static StatefulSet prepare(Context<?> context, StatefulSet desired) {
        Optional<StatefulSet> present = StatefulSets.live(context, desired);
        String mark = present.filter(live -> !CREATED.equals(Annotations.get(live, RolloutRules.ROLLING_RESTART)))
                        .isPresent()
                ? "adopted"
                : CREATED;
        // An apply cannot remove `rollingUpdate`. So `run` does, once the apply has shown whose the StatefulSet is.
        StatefulSetUpdateStrategy strategy = present.filter(live -> !isOnDelete(live))
                        .isPresent()
                ? new StatefulSetUpdateStrategy(new RollingUpdateStatefulSetStrategy(null, NO_POD), "RollingUpdate")
                : new StatefulSetUpdateStrategy(null, ON_DELETE);
        return desired.edit()
                .editMetadata()
                .addToAnnotations(RolloutRules.ROLLING_RESTART, mark)
                .endMetadata()
                .editSpec()
                .withUpdateStrategy(strategy)
                .endSpec()
                .build();
    }

    private static boolean isPrepared(StatefulSet set) {
        return isOnDelete(set)
                || Optional.ofNullable(set.getSpec().getUpdateStrategy())
                        .map(StatefulSetUpdateStrategy::getRollingUpdate)
                        .filter(update -> NO_POD.equals(update.getPartition()))
                        .isPresent();
    }

    private static boolean isOnDelete(StatefulSet set) {
        return set.getSpec().getUpdateStrategy() != null
                && ON_DELETE.equals(set.getSpec().getUpdateStrategy().getType());
    }

    /** For a StatefulSet as its apply has returned it. */
    public static RollingRestart of(StatefulSet applied) {
        if (!isPrepared(applied) || applied.getMetadata().getUid() == null) {
            throw new IllegalArgumentException(
                    "give a RollingRestart the result of applying RollingRestart.prepare(...)");
        }
        return new RollingRestart(
                applied, Comparator.comparingInt(StatefulSets::ordinal).reversed(), pod -> true);
    }

    /** Lesser Pods go first. Among equals the highest ordinal does. It is asked anew before each restart. */
    public RollingRestart inOrder(Comparator<Pod> chosen) {
        return new RollingRestart(set, chosen, health);
    }

    /** A restart waits until every Pod passes this check, and so does the end. */
    public RollingRestart whenHealthy(Health check) {
        return new RollingRestart(set, order, check);
    }

    /**
     * Restarts at most one Pod. The result is done once all Pods are up to date and ready. Otherwise it waits, with the
     * reason {@code Restarting}, {@code WaitingForPods}, {@code WaitingForHealth} or {@code DisruptionBudget}.
     */
    public Result run(Context<?> context) {
        if (!isOnDelete(set)) {
            return switchOver(context);
        }
        Rollout rollout = Rollout.of(set);
        if (!isObserved(set)) {
            return Result.waiting("WaitingForPods", rollout.why());
        }
        String revision = set.getStatus().getUpdateRevision();
        String recorded = Annotations.get(set, PROVEN);
        if (rollout.isDone() && revision.equals(recorded)) {
            return Result.done();
        }
        var pods = new RestartOrder(set, StatefulSets.pods(context, set), health);
        if (pods.outdated().isEmpty()) {
            return finish(context, pods, rollout);
        }
        String proven = recorded != null ? recorded.replace(UNDER_WAY, "") : pods.likelyProven();
        Annotations.set(context, set, PROVEN, proven + UNDER_WAY);
        RestartOrder.Step step = pods.next(proven, order);
        return step.pod() == null ? Result.waiting(step.reason(), step.message(), AGAIN) : restart(context, step.pod());
    }

    private Result switchOver(Context<?> context) {
        ObjectNode patch = Json.object();
        patch.withObject("/spec/updateStrategy").put("type", ON_DELETE).putNull("rollingUpdate");
        context.patch(set, patch);
        return Result.waiting("WaitingForPods", "The StatefulSet has got the strategy OnDelete", AGAIN);
    }

    private Result finish(Context<?> context, RestartOrder pods, Rollout rollout) {
        Result result = !rollout.isDone()
                ? Result.waiting("WaitingForPods", rollout.why())
                : pods.unhealthy()
                        .map(why -> Result.waiting("WaitingForHealth", why, AGAIN))
                        .orElse(Result.done());
        if (!result.isWaiting()) {
            Annotations.set(context, set, PROVEN, set.getStatus().getUpdateRevision());
        } else if (Annotations.get(set, PROVEN) == null) {
            Annotations.set(context, set, PROVEN, pods.unproven());
        }
        return result;
    }

    private static boolean isObserved(StatefulSet set) {
        return !set.isMarkedForDeletion()
                && set.getStatus() != null
                && set.getStatus().getUpdateRevision() != null
                && Conditions.isObserved(set, set.getStatus().getObservedGeneration());
    }

    private Result restart(Context<?> context, Pod pod) {
        String name = pod.getMetadata().getName();
        // What is outdated was decided on a cached StatefulSet.
        boolean current = context.fetch(StatefulSet.class, Key.of(set))
                .filter(live ->
                        live.getMetadata().getUid().equals(set.getMetadata().getUid())
                                && live.getMetadata()
                                        .getGeneration()
                                        .equals(set.getMetadata().getGeneration())
                                && isObserved(live))
                .isPresent();
        if (!current) {
            return Result.waiting("WaitingForPods", "The StatefulSet has changed again", AGAIN);
        }
        if (!RestartOrder.isReady(pod)) {
            // It serves nobody, yet a budget that is already broken would refuse its eviction.
            context.delete(
                    pod,
                    new DeleteOptionsBuilder()
                            .withNewPreconditions(pod.getMetadata().getResourceVersion(), null)
                            .build());
        } else if (!context.evict(pod)) {
            return Result.waiting(
                    "DisruptionBudget", "A disruption budget does not allow the restart of " + name + " now", AGAIN);
        }
        context.event("Restarting", "Restarting the Pod " + name);
        return Result.waiting("Restarting", "The Pod " + name + " is restarting", AGAIN);
    }
}
