package dev.watchkeeper.workloads;

import dev.watchkeeper.controller.Context;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * While a StatefulSet is replaced, its Pods have no owner. If the reconciled object were deleted in that moment, they
 * would run for ever. So that object owns them too, until the new StatefulSet has adopted them. They also carry
 * {@link RollingRestart}'s record from one StatefulSet to the next.
 */
record HeldPods(Context<?> context, StatefulSet desired) {
    /** On a StatefulSet whose Pods may still be held. */
    static final String MARK = "watchkeeper.dev/pods-held";

    /** {@code owner} is the StatefulSet's own reference to the reconciled object. */
    void hold(StatefulSet live, OwnerReference owner) {
        OwnerReference shared =
                owner.edit().withController(null).withBlockOwnerDeletion(null).build();
        for (Pod pod : StatefulSets.pods(context, live)) {
            if (!isHeld(pod)
                    && StatefulSets.reference(pod, live.getMetadata().getUid()).isPresent()) {
                edit(pod, shared, Annotations.get(live, RollingRestart.PROVEN));
            }
        }
    }

    /** Comes before the Pods are released. Returns the StatefulSet as it then is. */
    StatefulSet handOverRecord(StatefulSet live) {
        return StatefulSets.pods(context, desired).stream()
                .filter(pod -> isHeld(pod) && Annotations.get(live, RollingRestart.PROVEN) == null)
                .flatMap(pod -> Stream.ofNullable(Annotations.get(pod, RollingRestart.PROVEN)))
                .findFirst()
                .map(record -> context.patch(
                        live, Map.of("metadata", Map.of("annotations", Map.of(RollingRestart.PROVEN, record)))))
                .orElse(live);
    }

    /** Lets go of the Pods that a StatefulSet has adopted, and says whether any other is still held. */
    boolean release(Optional<StatefulSet> live) {
        boolean anyLeft = false;
        for (Pod pod : StatefulSets.pods(context, desired).stream()
                .filter(this::isHeld)
                .toList()) {
            if (live.flatMap(
                            set -> StatefulSets.reference(pod, set.getMetadata().getUid()))
                    .isPresent()) {
                edit(pod, Map.of("$patch", "delete", "uid", context.snapshot().uid()), null);
            } else {
                anyLeft = true;
            }
        }
        return anyLeft;
    }

    private boolean isHeld(Pod pod) {
        return StatefulSets.reference(pod, context.snapshot().uid())
                .filter(reference -> !Boolean.TRUE.equals(reference.getController()))
                .isPresent();
    }

    private void edit(Pod pod, Object reference, @Nullable String record) {
        context.unowned()
                .strategicPatch(
                        pod,
                        Map.of(
                                "metadata",
                                Map.of(
                                        "annotations",
                                        Collections.singletonMap(RollingRestart.PROVEN, record),
                                        "ownerReferences",
                                        List.of(reference))));
    }
}
