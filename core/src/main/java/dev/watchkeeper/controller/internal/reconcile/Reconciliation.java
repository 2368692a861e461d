package dev.watchkeeper.controller.internal.reconcile;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.PostponedException;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.deletion.DeletionPolicies;
import dev.watchkeeper.controller.internal.deletion.Finalizer;
import dev.watchkeeper.controller.internal.deletion.PendingDeletes;
import dev.watchkeeper.controller.internal.deletion.Sweeper;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.NoSuchElementException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.node.ObjectNode;

/** Handles one key once: deletes first, then orphans, then the object itself. It schedules nothing. */
public final class Reconciliation<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(Reconciliation.class);

    /** How often a cleanup may fail on what is left of an object that does not fit its class. */
    private static final int ATTEMPTS_WITH_MISFIT = 3;

    private final ControllerParts<T> parts;
    private final ControllerSpec<T> spec;
    private final InformerHandle<T> primaries;
    private final Attempt attempt;
    private final Key key;
    private @Nullable Snapshot<T> object;
    private @Nullable ReconcileContext<T> latest;

    public Reconciliation(ControllerParts<T> parts, Attempt attempt) {
        this.parts = parts;
        this.attempt = attempt;
        spec = parts.spec();
        primaries = parts.caches().primaries();
        key = attempt.key;
    }

    public Outcome run() {
        try {
            return work();
        } catch (Throwable e) {
            return failed(e);
        }
    }

    /**
     * Calls the failure hook and writes the status, once the attempt has ended. Nothing that goes wrong here hides the
     * failure.
     */
    public void report(Outcome.Failed failure, String message, boolean terminal, boolean routine) {
        ReconcileContext<T> context = latest;
        if (context == null
                || !attempt.claim.isOpen()
                || !(spec.reportsReady
                        || spec.onFailure != null
                        || context.draft().isDirty())) {
            return;
        }
        Thread.interrupted();
        context.reopen();
        try {
            Optional<PostponedException> postponed = PostponedException.in(failure.cause());
            if (spec.reportsReady && !routine) {
                String reason = postponed
                        .map(PostponedException::reason)
                        .orElse(failure.cleanup() ? "CleanupFailed" : "ReconcileFailed");
                context.draft().setReady(false, reason, message, true, terminal);
            }
            if (postponed.isEmpty()) {
                callHook(context, failure.cause());
            }
            writeStatus(context);
        } catch (RuntimeException e) {
            log.warn("{} cannot write the status of {}: {}", spec.name, key, Text.of(e));
        } finally {
            context.shut();
        }
    }

    private void callHook(ReconcileContext<T> context, Throwable cause) {
        try {
            if (spec.onFailure != null) {
                spec.onFailure.accept(context, cause);
            }
        } catch (Throwable e) {
            log.warn("The failure hook of {} failed on {}", spec.name, key, e);
        }
    }

    /** An object that has gone meanwhile needs no status. */
    private void writeStatus(ReconcileContext<T> context) {
        try {
            context.writeDraft();
        } catch (ApiException e) {
            Snapshot<T> now = primaries.peek(key);
            if (!Failures.isNotFound(e)
                    && (e.code() != 409
                            || (now != null
                                    && now.uid().equals(context.snapshot().uid())))) {
                throw e;
            }
        }
    }

    public Outcome failed(Throwable cause) {
        return new Outcome.Failed(cause, object, object != null && spec.awaitsCleanup(object));
    }

    private Outcome work() throws Exception {
        PendingDeletes<T> deletes = parts.deletes();
        if (deletes != null && deletes.isReadyFor(key)) {
            deletes.handle(key, false, attempt::requireMandate);
        }
        if (!parts.areReadyFor(key)) {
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
        for (Sweeper<T> sweeper : parts.sweepers()) {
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
            parts.caches().catchUp(key.namespace(), attempt.claim.takenOverAt().getAsLong());
        }
        ObjectStates.State state = parts.states().find(key);
        if (state != null) {
            parts.services().clients().settle(state.writes, attempt.requests);
        }
    }

    private Outcome releaseUnselected() throws Exception {
        InformerHandle<T> all = parts.caches().unselected();
        Snapshot<T> unselected = all == null ? null : all.peek(key);
        if (unselected != null && spec.awaitsCleanup(unselected)) {
            return cleanUp(unselected, true);
        }
        parts.states().forget(key);
        return new Outcome.Nothing();
    }

    private Outcome handle(Snapshot<T> cached) throws Exception {
        Finalizer<T> finalizer = spec.finalizer;
        if (finalizer != null && cached.deletionTime().isPresent()) {
            if (!parts.knowsPolicyOf(cached)) {
                return new Outcome.NotReady();
            }
            return finalizer.isOn(cached.finalizers()) ? cleanUp(cached, false) : new Outcome.Nothing();
        }
        ReconcileContext<T> context = context(cached);
        if (cached.deletionTime().isEmpty() && spec.isPaused(cached)) {
            if (spec.reportsReady) {
                context.draft()
                        .setCondition(
                                "Paused",
                                Conditions.Value.TRUE,
                                "Annotated",
                                "The annotation " + spec.pausedBy + " is true.");
            }
            writeStatus(context);
            return new Outcome.Succeeded(Result.done(), false);
        }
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
        if (parts.deletes() != null) {
            parts.deletes().remember(context.snapshot());
        }
        attempt.requireMandate();
        Result result = requireNonNull(
                requireNonNull(spec.reconciler).reconcile(requireNonNull(copy), context),
                "the reconciler returned null; return Result.done()");
        boolean done = result.reason().isEmpty();
        if (done) {
            context.pruneNow();
        }
        if (spec.reportsReady) {
            context.draft().setReady(done, result.reason().orElse("Reconciled"), result.message(), false, false);
        }
        writeStatus(context);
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
        // At once, as only this process remembers the policy, and the cleanup may outlast it.
        if (parts.policies().orphans(deleting)) {
            if (spec.inMembers != null && !DeletionPolicies.isNoted(deleting)) {
                ObjectNode note = Json.object();
                note.withObject("/metadata/annotations").put(DeletionPolicies.NOTE, deleting.uid());
                context.client().patch(context.client().target(deleting.kind(), key), deleting.uid(), note);
            }
            releaseElsewhere(context, true);
        }
        try {
            finalizer.cleanup().cleanUp(copy.object(), context);
        } catch (RuntimeException e) {
            if (copy.whole()
                    || !isFromMissingField(e)
                    || parts.states().of(deleting).failures() + 1 < ATTEMPTS_WITH_MISFIT) {
                throw e;
            }
            String message = "the object does not fit its class, and its cleanup fails on what is left ("
                    + e.getClass().getSimpleName() + "), so it is let go; look for what it leaves outside";
            log.warn("{} on {}: {}", spec.name, key, message);
            context.warning("CleanupSkipped", message);
        }
        Duration postponement = context.postponement();
        writeStatus(context);
        if (postponement == null) {
            releaseElsewhere(context, parts.policies().orphans(deleting));
            finalizer.remove(deleting, context.clients());
        }
        return new Outcome.Succeeded(postponement == null ? Result.done() : Result.againAfter(postponement), true);
    }

    private void releaseElsewhere(ReconcileContext<T> context, boolean orphaning) throws Exception {
        for (SourceSpec<T, ?> source : spec.elsewhere) {
            context.children().release(parts.caches().find(source).orElseThrow().cache(), orphaning);
        }
        if (spec.inMembers != null && !spec.inMembers.elsewhere.isEmpty()) {
            context.inEachMember(member -> member.release(orphaning));
        }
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
        latest = new ReconcileContext<>(parts, attempt, snapshot);
        return latest;
    }

    /** {@code object} is null if it had to be fetched, and has gone. */
    private record Decoded<T>(@Nullable T object, boolean whole) {}

    /** An object that is being deleted is handed over as far as it fits, as someone has a finalizer to remove. */
    private Decoded<T> decode(ReconcileContext<T> context, boolean fetch) {
        Snapshot<T> snapshot = context.snapshot();
        JsonCodec classes = parts.services().clients().classes();
        ObjectStates.State state = parts.states().of(snapshot);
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
