package dev.watchkeeper.controller.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.transport.internal.JsonCodec;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Handles one key once: deletes first, then orphans, then the object itself. It schedules nothing. */
final class Reconciliation<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(Reconciliation.class);

    /** How often a cleanup may fail on what is left of an object that does not fit its class. */
    private static final int ATTEMPTS_WITH_MISFIT = 3;

    /** What all reconciliations of one controller share. */
    record Inputs<T extends HasMetadata>(
            ControllerSpec<T> spec,
            ControllerServices services,
            CacheSet<T> caches,
            ObjectStates states,
            @Nullable PendingDeletes<T> deletes,
            List<Sweeper<T>> sweepers) {
        /** Whether a reconciliation of this key would get past its first step. */
        boolean areReadyFor(Key key) {
            if ((deletes != null && !deletes.isReadyFor(key))
                    || (caches.primaries().covers(key.namespace()) && !caches.areReadyFor(key.namespace()))) {
                return false;
            }
            Snapshot<T> cached = deletes == null ? null : caches.primaries().peek(key);
            return cached == null || requireNonNull(deletes).hasObserved(cached);
        }
    }

    private final Inputs<T> inputs;
    private final ControllerSpec<T> spec;
    private final InformerHandle<T> primaries;
    private final Attempt attempt;
    private final Key key;
    private @Nullable Snapshot<T> object;

    Reconciliation(Inputs<T> inputs, Attempt attempt) {
        this.inputs = inputs;
        this.attempt = attempt;
        spec = inputs.spec();
        primaries = inputs.caches().primaries();
        key = attempt.key;
    }

    Outcome run() {
        try {
            return work();
        } catch (Throwable e) {
            return failed(e);
        }
    }

    Outcome failed(Throwable cause) {
        return new Outcome.Failed(cause, object, object != null && spec.awaitsCleanup(object));
    }

    private Outcome work() throws Exception {
        PendingDeletes<T> deletes = inputs.deletes();
        if (deletes != null && deletes.isReadyFor(key)) {
            deletes.handle(key, false, attempt::requireMandate);
        }
        if (!inputs.areReadyFor(key)) {
            return new Outcome.NotReady();
        }
        catchUp();
        attempt.requireMandate();
        Snapshot<T> before = deletes == null ? null : primaries.peek(key);
        if (deletes != null) {
            if (before != null && !deletes.hasObserved(before)) {
                return new Outcome.NotReady();
            }
            deletes.handle(key, true, attempt::requireMandate);
        }
        for (Sweeper<T> sweeper : inputs.sweepers()) {
            sweeper.removeOrphans(key, attempt::requireMandate);
        }
        Snapshot<T> cached = primaries.peek(key);
        if (cached == null) {
            return releaseUnselected();
        }
        // The deletes that were just handled are those before the object that was there then.
        return deletes != null && (before == null || !before.uid().equals(cached.uid()))
                ? new Outcome.NotReady()
                : handle(cached);
    }

    /**
     * After a take-over, or a write that may or may not have happened, the caches may lack what we must not do twice.
     */
    private void catchUp() throws InterruptedException {
        if (attempt.claim.takenOverAt().isPresent()) {
            inputs.caches().catchUp(key.namespace(), attempt.claim.takenOverAt().getAsLong());
        }
        ObjectStates.State state = inputs.states().find(key);
        if (state != null) {
            inputs.services().clients().settle(state.writes, attempt.requests);
        }
    }

    private Outcome releaseUnselected() throws Exception {
        InformerHandle<T> all = inputs.caches().unselected();
        Snapshot<T> unselected = all == null ? null : all.peek(key);
        if (unselected != null && spec.awaitsCleanup(unselected)) {
            return cleanUp(unselected, true);
        }
        inputs.states().forget(key);
        return new Outcome.Nothing();
    }

    private Outcome handle(Snapshot<T> cached) throws Exception {
        Finalizer<T> finalizer = spec.finalizer;
        if (finalizer != null && cached.deletionTime().isPresent()) {
            return finalizer.isOn(cached.finalizers()) ? cleanUp(cached, false) : new Outcome.Nothing();
        }
        ReconcileContext<T> context = context(cached);
        // Before the finalizer goes on: an object that cannot be reconciled has nothing to clean up.
        T copy = decode(context, false).object();
        if (finalizer != null && !finalizer.isCurrent(cached)) {
            finalizer.add(cached, context.clients());
            Snapshot<T> now = primaries.peek(key);
            // Unless it is ours to see with the finalizer on, someone has changed it, and that change triggers again.
            if (now == null
                    || !now.uid().equals(cached.uid())
                    || now.deletionTime().isPresent()
                    || !finalizer.isCurrent(now)) {
                return new Outcome.Nothing();
            }
            context = context(now);
            copy = decode(context, false).object();
        }
        if (inputs.deletes() != null) {
            inputs.deletes().remember(context.snapshot());
        }
        attempt.requireMandate();
        Result result = requireNonNull(
                requireNonNull(spec.reconciler).reconcile(requireNonNull(copy), context),
                "the reconciler returned null; return Result.done()");
        context.finish();
        return new Outcome.Succeeded(result, false);
    }

    private Outcome cleanUp(Snapshot<T> deleting, boolean metadataOnly) throws Exception {
        Finalizer<T> finalizer = requireNonNull(spec.finalizer);
        ReconcileContext<T> context = context(deleting);
        Decoded<T> copy = decode(context, metadataOnly);
        if (copy.object() == null) {
            return new Outcome.Nothing();
        }
        attempt.requireMandate();
        try {
            finalizer.cleanup().cleanUp(copy.object(), context);
        } catch (RuntimeException e) {
            if (copy.whole()
                    || !isFromMissingField(e)
                    || inputs.states().of(deleting).failures() + 1 < ATTEMPTS_WITH_MISFIT) {
                throw e;
            }
            String message = "the object does not fit its class, and its cleanup fails on what is left ("
                    + e.getClass().getSimpleName() + "), so it is let go; look for what it leaves outside";
            log.warn("{} on {}: {}", spec.name, key, message);
            context.warning("CleanupSkipped", message);
        }
        Duration postponement = context.postponement();
        if (postponement == null) {
            finalizer.remove(deleting, context.clients());
        }
        return new Outcome.Succeeded(postponement == null ? Result.done() : Result.againAfter(postponement), true);
    }

    /** Anything else may be an outage, which retrying can outlast. */
    private static boolean isFromMissingField(RuntimeException failure) {
        return failure instanceof NullPointerException
                || failure instanceof NoSuchElementException
                || failure instanceof IndexOutOfBoundsException
                || failure instanceof IllegalArgumentException
                || failure instanceof DecodeException
                || failure instanceof TerminalException;
    }

    private ReconcileContext<T> context(Snapshot<T> snapshot) {
        object = snapshot;
        return new ReconcileContext<>(
                spec, inputs.services(), inputs.caches(), inputs.states().of(snapshot), attempt, snapshot);
    }

    /** {@code object} is null if it had to be fetched, and has gone. */
    private record Decoded<T>(@Nullable T object, boolean whole) {}

    /** An object that is being deleted is handed over as far as it fits, as someone has a finalizer to remove. */
    private Decoded<T> decode(ReconcileContext<T> context, boolean fetch) {
        Snapshot<T> snapshot = context.snapshot();
        JsonCodec classes = inputs.services().clients().classes();
        ObjectStates.State state = inputs.states().of(snapshot);
        Observed live = fetch ? context.clients().read(snapshot.kind(), key) : null;
        if (live != null && !live.hasUid(snapshot.uid())) {
            return new Decoded<>(null, true);
        }
        try {
            T whole = live == null ? snapshot.decode() : Codec.decode(classes, snapshot.kind(), key, live.json());
            state.undecodable = false;
            return new Decoded<>(whole, true);
        } catch (DecodeException e) {
            state.undecodable = true;
            if (snapshot.deletionTime().isEmpty()) {
                throw new TerminalException(Text.of(e));
            }
            T rest = Codec.decodeWhatFits(classes, snapshot.kind(), live == null ? snapshot.json() : live.json());
            if (live == null && Packed.of(snapshot).isPartial()) {
                rest.getMetadata().setAdditionalProperty(Codec.PARTIAL_MARK, true);
            }
            return new Decoded<>(rest, false);
        }
    }
}
