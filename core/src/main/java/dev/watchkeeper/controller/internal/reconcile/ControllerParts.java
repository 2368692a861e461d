package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.controller.internal.deletion.OwnerLeases;
import dev.watchkeeper.controller.internal.deletion.PendingDeletes;
import dev.watchkeeper.controller.internal.deletion.Receipts;
import dev.watchkeeper.controller.internal.deletion.Sweepers;
import dev.watchkeeper.controller.internal.deletion.Witnesses;
import dev.watchkeeper.controller.internal.member.MemberLinks;
import dev.watchkeeper.controller.internal.member.Site;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What all reconciliations of one controller share.
 *
 * @param stillRunning the keys on which a closed controller of the same name is still at work
 */
public record ControllerParts<T extends HasMetadata>(
        Site<T> home,
        MemberLinks<T> members,
        ObjectStates states,
        Troubles troubles,
        PendingDeletes<T> deletes,
        Sweepers<T> sweepers,
        OwnerLeases<T> leases,
        Witnesses witnesses,
        Receipts<T> receipts,
        BackgroundWork background,

        Predicate<Key> stillRunning) {
    /** May this key be reconciled now? Null if it may. */
    public @Nullable Refusal refusal(Key key) {
        Refusal unclaimed = home.services().claims().refusal(key.namespace(), key.name());
        if (unclaimed != null) {
            return unclaimed;
        }
        if (stillRunning.test(key)) {
            return Refusal.Reason.STILL_RUNNING.because(
                    "an earlier reconcile or its long work ignores its interrupt, and is still running");
        }
        if (!members.areKnown()) {
            return Refusal.Reason.MEMBER_UNAVAILABLE.because("waiting for the Secrets of the member clusters");
        }
        InformerHandle<T> primaries = home.caches().primaries();
        boolean cached = primaries.coverage(key.namespace()) == Coverage.NOT_WATCHED
                || home.caches().areReadyFor(key.namespace());
        return cached && isObserved(key, primaries.peek(key))
                ? null
                : Refusal.Reason.NOT_CURRENT.because(
                        "waiting for " + home.caches().obstacle().orElse("its caches"));
    }

    /** Whether the controller's mailbox has told of all that led to this state. */
    boolean isObserved(Key key, @Nullable Snapshot<T> object) {
        return deletes.areKnown(key, object)
                && (object == null || object.deletionTime().isEmpty() || witnesses.isKnown(object));
    }

    /** Reports each annotation of ours that the server has not stored on an object. */
    void checkKept(Map<String, @Nullable String> written, Observed stored) {
        Map<String, String> kept = stored.annotations();
        written.forEach((name, value) -> {
            Object id = List.of(Trouble.Sort.STRIPPED, name);
            if (value == null || kept.containsKey(name)) {
                troubles.clear(id);
            } else {
                String cause = "the server drops it from " + stored.metadata().key();
                troubles.log(
                        id,
                        troubles.report(id, Trouble.Sort.STRIPPED, "writing the annotation " + name, "", cause, null),
                        null,
                        false);
            }
        });
    }
}
