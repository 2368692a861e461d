package dev.watchkeeper.workloads;

import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.parts.internal.children.ApplyOption;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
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

    private final StatefulSet statefulSet;
    private final Result result;

    private Volumes(StatefulSet statefulSet, Result result) {
        this.statefulSet = statefulSet;
        this.result = result;
    }

    /** Adds the rights that {@link #apply} needs to the derived role. The controller must also own StatefulSets. */
    public static void declare(ControllerBuilder<?> controller) {
        controller
                .needs(PersistentVolumeClaim.class, "get", "list", "watch", "patch")
                .needs(Pod.class, "list", "patch");
    }

    /** Takes the place of {@code context.apply}, and has the same options. */
    public static Volumes apply(Context<?> context, StatefulSet desired, Apply... options) {
        Optional<StatefulSet> live = StatefulSets.cached(context, desired);
        if (live.isPresent() && ownerOf(context, live.get()).isEmpty()) {
            // The apply refuses someone else's StatefulSet, before any of its claims is touched.
            live = Optional.of(write(context, withSizes(desired, sizes(live.get())), List.of(options)));
        }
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
        context.setCondition(CONDITION, !result.isWaiting(), result.reason().orElse("AsSpecified"), result.message());

        boolean differs = sizes.entrySet().stream()
                .anyMatch(size -> size.getValue().compareTo(before.getOrDefault(size.getKey(), size.getValue())) != 0);
        if (differs && isReplaceable(live.orElseThrow(), desired, options)) {
            return replace(context, live.orElseThrow(), withSizes(desired, sizes), List.of(options), result);
        }
        sizes.putAll(before);
        boolean held =
                live.map(set -> Annotations.get(set, HeldPods.MARK) != null).orElse(true)
                        && new HeldPods(context, desired).release(live.filter(set -> !set.isMarkedForDeletion()));
        StatefulSet next = withSizes(desired, sizes);
        return new Volumes(
                write(context, held ? marked(next) : next, List.of(options)), held ? adopting(result) : result);
    }

    /** A template cannot change, so the StatefulSet is made anew around its running Pods. */
    private static Volumes replace(
            Context<?> context, StatefulSet live, StatefulSet next, List<Apply> options, Result result) {
        ownerOf(context, live).ifPresent(owner -> new HeldPods(context, next).hold(live, owner));
        List<Apply> replacing = Stream.concat(Stream.of(Apply.replacing(Propagation.ORPHAN)), options.stream())
                .toList();
        return new Volumes(write(context, marked(next), replacing), adopting(result));
    }

    /** Otherwise a new StatefulSet would not adopt the Pods, or would not know how many there are to be. */
    private static boolean isReplaceable(StatefulSet live, StatefulSet desired, Apply... options) {
        return live.getSpec().getSelector().equals(desired.getSpec().getSelector())
                && desired.getSpec().getReplicas() != null
                && Arrays.stream(options).noneMatch(ApplyOption.HandingOver.class::isInstance);
    }

    private static Result adopting(Result result) {
        return Result.waiting(
                result.reason().orElse("VolumesGrowing"),
                result.isWaiting() ? result.message() : "The new StatefulSet has yet to adopt its Pods",
                WHILE_PODS_ARE_ADOPTED);
    }

    private static Optional<OwnerReference> ownerOf(Context<?> context, StatefulSet set) {
        return StatefulSets.reference(set, context.snapshot().uid());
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
