package dev.watchkeeper.parts.internal.sweep;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import org.jspecify.annotations.Nullable;

/** What one controller's sweeps work with. */
record SweepServices<T extends HasMetadata>(
        String controller,
        InformerHandle<T> primaries,
        @Nullable Receipts<T> receipts,
        ControllerServices services,
        WorkQueue<Key, Trigger> queue,
        Troubles troubles,
        Periodic periodic) {
    /** Only a sweep that needs no evidence, and that every replica has declared, does without them. */
    Receipts<T> requiredReceipts() {
        return requireNonNull(receipts);
    }

    /** Outside a key's turn, a replica may act for as long as it holds any shard. */
    Permit permit() {
        return () -> services.claims().holdsAny() ? null : Refusal.Reason.LAPSED.because("this process holds no lease");
    }

    Deletions deletions() {
        return new Deletions(
                services.qualified(controller),
                permit(),
                line -> {},
                services.scheduler().logOf(Deletions.class));
    }
}
