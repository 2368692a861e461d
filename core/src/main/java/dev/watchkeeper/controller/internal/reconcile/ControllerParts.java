package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.controller.internal.deletion.DeletionPolicies;
import dev.watchkeeper.controller.internal.deletion.PendingDeletes;
import dev.watchkeeper.controller.internal.deletion.Sweeper;
import dev.watchkeeper.controller.internal.member.MemberLinks;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What all reconciliations of one controller share. */
public record ControllerParts<T extends HasMetadata>(
        ControllerSpec<T> spec,
        ControllerServices services,
        CacheSet<T> caches,
        ObjectStates states,
        @Nullable PendingDeletes<T> deletes,
        List<Sweeper<T>> sweepers,
        DeletionPolicies policies,
        BackgroundWork background,
        Fights fights,
        MemberLinks<T> members) {
    /** Whether a reconciliation of this key would get past its first step. */
    public boolean areReadyFor(Key key) {
        if (!members.areKnown()
                || (deletes != null && !deletes.isReadyFor(key))
                || (caches.primaries().covers(key.namespace()) && !caches.areReadyFor(key.namespace()))) {
            return false;
        }
        Snapshot<T> cached = deletes == null && !spec.hasChildrenElsewhere()
                ? null
                : caches.primaries().peek(key);
        return cached == null || ((deletes == null || deletes.hasObserved(cached)) && knowsPolicyOf(cached));
    }

    boolean knowsPolicyOf(Snapshot<T> object) {
        return !spec.hasChildrenElsewhere() || object.deletionTime().isEmpty() || policies.isKnown(object);
    }
}
