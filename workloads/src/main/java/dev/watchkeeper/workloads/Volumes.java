package dev.watchkeeper.workloads;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.parts.internal.children.ApplyOption;
import dev.watchkeeper.runtime.internal.Refusal;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Applies a StatefulSet, and grows its volumes to the sizes in its claim templates. No Pod restarts for that.
 *
 * <pre>{@code
 * Volumes volumes = Volumes.apply(context, statefulSet);
 * if (volumes.result().isWaiting()) return volumes.result();
 * }</pre>
 *
 * A size that the claims cannot have is refused in the condition {@code VolumesReady}. The rest of the StatefulSet is
 * applied all the same.
 */
public final class Volumes {
    private static final String CONDITION = "VolumesReady";
    private static final Duration WHILE_PODS_ARE_ADOPTED = Duration.ofSeconds(2);
    private static final Duration WHILE_PODS_STOP = Duration.ofSeconds(10);

    private final StatefulSet statefulSet;
    private final Result result;

    private Volumes(StatefulSet statefulSet, Result result) {
        this.statefulSet = statefulSet;
        this.result = result;
    }

    /** Adds the rights that {@link #apply} needs to the derived role. The controller must also own StatefulSets. */
    public static void declare(ControllerBuilder<?> controller) {
        // Where the server enforces it, changing a Pod's owners takes the right to delete the Pod.
        controller
                .needs(PersistentVolumeClaim.class, "get", "list", "watch", "patch")
                .needs(Pod.class, "list", "patch", "delete");
    }

    /** Takes the place of {@code context.apply}, and has the same options. */
    public static Volumes apply(Context<?> context, StatefulSet desired, Apply... options) {
        List<Apply> chosen = List.of(options);
        Optional<StatefulSet> live =
                StatefulSets.live(context, desired).map(set -> applyAllButSizes(context, set, desired, chosen));
        Map<String, Quantity> before = live.map(Volumes::sizes).orElse(Map.of());
        int replicas = Math.max(
                StatefulSets.replicas(desired), live.map(StatefulSets::replicas).orElse(0));
        Map<String, Quantity> sizes = new HashMap<>();
        List<Result> results = new ArrayList<>();
        sizes(desired).forEach((template, wanted) -> {
            Claims.Progress progress = new Claims(context, desired, template, replicas)
                    .resize(wanted, Optional.ofNullable(before.get(template)));
            sizes.put(template, progress.size());
            results.add(progress.result());
        });
        Result result = results.stream()
                .filter(Result::isWaiting)
                .max(Comparator.comparing(each -> each.reason().orElseThrow().endsWith("Refused")))
                .orElse(Result.done());
        StatefulSet resized = withSizes(desired, sizes);
        if (live.isEmpty()) {
            boolean held = new HeldPods(context, desired).release(live);
            return reported(
                    context,
                    write(context, held ? marked(resized) : resized, chosen),
                    held ? adopting(result) : result);
        }

        StatefulSet set = isMarked(live.get()) ? new HeldPods(context, desired).handOverRecord(live.get()) : live.get();
        boolean differs = sizes.entrySet().stream()
                .anyMatch(size -> size.getValue().compareTo(before.getOrDefault(size.getKey(), size.getValue())) != 0);
        if (differs && isReplaceable(context, set, desired, chosen) && keepsAllPods(context, set)) {
            report(context, adopting(result));
            // The mark comes first, so that no Pod stays held if the replacement is given up.
            set = applyAllButSizes(context, set, marked(desired), chosen);
            return new Volumes(replace(context, set, resized, chosen), adopting(result));
        }
        boolean held = isMarked(set) && new HeldPods(context, desired).release(live);
        StatefulSet whole = withSizes(desired, before);
        if (held != isMarked(set) || !sizes(desired).equals(before)) {
            set = write(context, held ? marked(whole) : whole, chosen);
        }
        return reported(context, set, held ? adopting(result) : result);
    }

    /**
     * Comes before any claim is touched, as it refuses someone else's StatefulSet, and a change to any other field that
     * cannot change. A new StatefulSet would take such a change, and strand the claims or the Pods.
     */
    private static StatefulSet applyAllButSizes(
            Context<?> context, StatefulSet live, StatefulSet desired, List<Apply> options) {
        if (live.isMarkedForDeletion()) {
            throw new Refusal.Thrown(Refusal.Reason.REPLACING, "StatefulSet " + Key.of(live) + " is being replaced");
        }
        StatefulSet unresized = withSizes(desired, sizes(live));
        if (!sizes(desired).equals(sizes(live)) && desired.getSpec().getReplicas() != null) {
            // New replicas wait for the new template, or their claims would have the old size.
            unresized.getSpec().setReplicas(Math.min(StatefulSets.replicas(desired), StatefulSets.replicas(live)));
        }
        return write(context, isMarked(live) ? marked(unresized) : unresized, options);
    }

    /** A template cannot change, so the StatefulSet is made anew around its running Pods. */
    private static StatefulSet replace(Context<?> context, StatefulSet live, StatefulSet next, List<Apply> options) {
        StatefulSets.reference(live, context.snapshot().uid())
                .ifPresent(owner -> new HeldPods(context, next).hold(live, owner));
        List<Apply> replacing = Stream.concat(Stream.of(Apply.replacing(Propagation.ORPHAN)), options.stream())
                .toList();
        return write(context, marked(next), replacing);
    }

    /**
     * A new StatefulSet would lack what others have decided, such as the replicas. If the live one owns its claims, the
     * new one would not own those that a scale-down has left, and for a moment nobody would own the others.
     */
    private static boolean isReplaceable(
            Context<?> context, StatefulSet live, StatefulSet desired, List<Apply> options) {
        var policy = live.getSpec().getPersistentVolumeClaimRetentionPolicy();
        return (policy == null || !"Delete".equals(policy.getWhenDeleted()))
                && desired.getSpec().getReplicas() != null
                && options.stream().noneMatch(ApplyOption.HandingOver.class::isInstance)
                && !StatefulSets.hasOtherManagers(context, desired);
    }

    /**
     * A new StatefulSet would not adopt a Pod that is stopping. A scale-down would then lose its order, and that Pod's
     * claim its retention policy. The caller need not wait meanwhile, as its next step may be what ends the scale-down.
     */
    private static boolean keepsAllPods(Context<?> context, StatefulSet live) {
        int first = StatefulSets.firstOrdinal(live);
        boolean keeps = StatefulSets.pods(context, live).stream()
                .allMatch(pod -> !pod.isMarkedForDeletion()
                        && StatefulSets.ordinal(pod) >= first
                        && StatefulSets.ordinal(pod) < first + StatefulSets.replicas(live));
        if (!keeps) {
            ((Turn<?>) context).wakeWithin(WHILE_PODS_STOP);
        }
        return keeps;
    }

    private static Volumes reported(Context<?> context, StatefulSet set, Result result) {
        report(context, result);
        return new Volumes(set, result);
    }

    private static void report(Context<?> context, Result result) {
        context.setCondition(CONDITION, !result.isWaiting(), result.reason().orElse("AsSpecified"), result.message());
    }

    private static Result adopting(Result result) {
        return Result.waiting(
                result.reason().orElse("VolumesGrowing"),
                result.isWaiting() ? result.message() : "The new StatefulSet has yet to adopt its Pods",
                WHILE_PODS_ARE_ADOPTED);
    }

    private static StatefulSet write(Context<?> context, StatefulSet set, List<Apply> options) {
        return options.isEmpty()
                ? context.apply(set)
                : context.apply(
                        set, options.get(0), options.subList(1, options.size()).toArray(Apply[]::new));
    }

    private static Map<String, Quantity> sizes(StatefulSet set) {
        Map<String, Quantity> sizes = new LinkedHashMap<>();
        set.getSpec()
                .getVolumeClaimTemplates()
                .forEach(template -> sizes.put(template.getMetadata().getName(), Claims.request(template)));
        return sizes;
    }

    private static StatefulSet withSizes(StatefulSet set, Map<String, Quantity> sizes) {
        StatefulSet copy = set.edit().build();
        for (PersistentVolumeClaim template : copy.getSpec().getVolumeClaimTemplates()) {
            Map<String, Quantity> requests =
                    new LinkedHashMap<>(template.getSpec().getResources().getRequests());
            requests.computeIfPresent(
                    "storage",
                    (name, size) -> sizes.getOrDefault(template.getMetadata().getName(), size));
            template.getSpec().getResources().setRequests(requests);
        }
        return copy;
    }

    private static boolean isMarked(StatefulSet set) {
        return Annotations.get(set, HeldPods.MARK) != null;
    }

    private static StatefulSet marked(StatefulSet set) {
        return set.edit()
                .editMetadata()
                .addToAnnotations(HeldPods.MARK, "true")
                .endMetadata()
                .build();
    }

    /** As the server has it after the apply. */
    public StatefulSet statefulSet() {
        return statefulSet;
    }

    /**
     * Done once every volume has its size. Otherwise it waits, with the reason {@code VolumesGrowing},
     * {@code ShrinkRefused} or {@code ExpansionRefused}.
     */
    public Result result() {
        return result;
    }
}
