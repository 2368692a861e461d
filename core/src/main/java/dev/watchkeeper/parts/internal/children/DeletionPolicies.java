package dev.watchkeeper.parts.internal.children;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.deletion.DeletionPolicy;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Refusal;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** How each owner is being deleted, as far as its watch has shown that. */
public final class DeletionPolicies<T extends HasMetadata> implements Part<T> {
    /** Commit 17030bc put this on an owner that it knew to orphan. It holds the owner's UID. */
    private static final String ORPHANS = "watchkeeper.dev/orphan-children";

    /** A later state may say more, and never less. */
    private static final List<DeletionPolicy> CERTAINTY =
            List.of(DeletionPolicy.UNKNOWN, DeletionPolicy.CASCADE, DeletionPolicy.ORPHAN);

    private final Map<String, DeletionPolicy> seen = new ConcurrentHashMap<>();

    @Override
    public boolean observe(Change.OfObject<T> change) {
        Snapshot<T> object = change.object();
        if (change instanceof Change.Deleted) {
            seen.remove(object.uid());
        } else if (object.deletionTime().isPresent()) {
            boolean start = change instanceof Change.Updated<T> update
                    && update.previous().deletionTime().isEmpty()
                    && !update.inferred()
                    && !update.coalesced();
            seen.merge(
                    object.uid(),
                    object.finalizers().contains("orphan")
                            ? DeletionPolicy.ORPHAN
                            : start || object.finalizers().contains("foregroundDeletion")
                                    ? DeletionPolicy.CASCADE
                                    : DeletionPolicy.UNKNOWN,
                    BinaryOperator.maxBy(Comparator.comparing(CERTAINTY::indexOf)));
        }
        return false;
    }

    /** A cache runs ahead of its mailbox, and may already show a state after the one that tells. */
    @Override
    public @Nullable Refusal refusal(Key key, @Nullable Snapshot<T> object) {
        return object == null || object.deletionTime().isEmpty() || seen.containsKey(object.uid())
                ? null
                : Refusal.BEHIND;
    }

    public DeletionPolicy of(Snapshot<T> owner) {
        if (owner.deletionTime().isEmpty()) {
            return DeletionPolicy.CASCADE;
        }
        return owner.finalizers().contains("orphan")
                        || owner.uid().equals(owner.annotations().get(ORPHANS))
                ? DeletionPolicy.ORPHAN
                : seen.getOrDefault(owner.uid(), DeletionPolicy.UNKNOWN);
    }
}
