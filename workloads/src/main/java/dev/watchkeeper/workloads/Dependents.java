package dev.watchkeeper.workloads;

import dev.watchkeeper.controller.Context;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The Pods, revisions and claims that go when their StatefulSet goes. While it is replaced, they have no owner, and
 * would outlive a reconciled object that is deleted in that moment. So that object owns them too, until the new
 * StatefulSet has adopted them.
 */
record Dependents(Context<?> context, StatefulSet desired) {
    /** On a StatefulSet whose dependents may still be held. */
    static final String MARK = "watchkeeper.dev/dependents-held";

    /** {@code owner} is the StatefulSet's own reference to the reconciled object. */
    void hold(StatefulSet live, OwnerReference owner) {
        OwnerReference shared =
                owner.edit().withController(null).withBlockOwnerDeletion(null).build();
        for (HasMetadata dependent : all()) {
            if (isHeld(dependent) && isRetained(dependent)) {
                letGo(dependent);
            } else if (!isHeld(dependent) && !isRetained(dependent) && belongsTo(live, dependent)) {
                edit(dependent, shared);
            }
        }
    }

    /**
     * Lets go of what a StatefulSet has adopted, and returns what is still held. A claim that a scale-down has left is
     * adopted only when its replica returns.
     */
    List<HasMetadata> release(Optional<StatefulSet> live) {
        List<HasMetadata> left = new ArrayList<>();
        for (HasMetadata dependent : all().stream().filter(this::isHeld).toList()) {
            if (isRetained(dependent)
                    || live.filter(set -> belongsTo(set, dependent)).isPresent()) {
                letGo(dependent);
            } else {
                left.add(dependent);
            }
        }
        return left;
    }

    private List<HasMetadata> all() {
        List<HasMetadata> all = new ArrayList<>(StatefulSets.claims(context, desired));
        all.addAll(StatefulSets.revisions(context, desired));
        all.addAll(StatefulSets.pods(context, desired));
        return all;
    }

    /** The policy that is wanted now counts, whatever it was when the claim got its owner. */
    private boolean isRetained(HasMetadata dependent) {
        var policy = desired.getSpec().getPersistentVolumeClaimRetentionPolicy();
        return dependent instanceof PersistentVolumeClaim
                && (policy == null || !"Delete".equals(policy.getWhenDeleted()));
    }

    private static boolean belongsTo(StatefulSet set, HasMetadata dependent) {
        return StatefulSets.reference(dependent, set.getMetadata().getUid()).isPresent();
    }

    private boolean isHeld(HasMetadata dependent) {
        return StatefulSets.reference(dependent, context.snapshot().uid())
                .filter(reference -> !Boolean.TRUE.equals(reference.getController()))
                .isPresent();
    }

    private void letGo(HasMetadata dependent) {
        edit(dependent, Map.of("$patch", "delete", "uid", context.snapshot().uid()));
    }

    private void edit(HasMetadata dependent, Object reference) {
        context.unowned().strategicPatch(dependent, Map.of("metadata", Map.of("ownerReferences", List.of(reference))));
    }
}
