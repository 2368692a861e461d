package dev.watchkeeper.controller.internal.reconcile;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Probe;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.deletion.FinalizerPatch;
import dev.watchkeeper.controller.internal.deletion.PendingDeletes;
import dev.watchkeeper.controller.internal.deletion.Sweeper;
import dev.watchkeeper.controller.internal.source.NamespaceScope;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.Finalizer;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/** Handles one key once: deletes first, then orphans, then the object itself. It schedules nothing. */
public final class Reconciliation<T extends HasMetadata> implements RetryPolicy.StatusReporter {

    private static final Outcome OVERTAKEN =
            new Outcome.Refused(Refusal.Reason.NOT_CURRENT.because("waiting for its caches"));

    private final ControllerParts<T> parts;
    private final ControllerSpec<T> spec;
    private final InformerHandle<T> primaries;
    private final NamespaceScope scope;
    private final Attempt attempt;
    private final Key key;
    private @Nullable ReconcileContext<T> latest;

    /** Whether all that this turn does is to write the status that the last one could not. */
    private boolean repaying;

    /** Why the object does not fit its class, if its cleanup got only the rest. */
    private String misfit = "";

    public Reconciliation(ControllerParts<T> parts, Attempt attempt) {
        this.parts = parts;
        this.attempt = attempt;
        spec = parts.home().spec();
        primaries = parts.home().caches().primaries();
        scope = parts.home().caches().scope();
        key = attempt.key;
    }

    public Outcome run() {
        try {
            return work();
        } catch (Throwable e) {
            return failed(e);
        }
    }

    public Outcome failed(Throwable cause) {
        Snapshot<T> object = latest == null ? null : latest.snapshot();
        return new Outcome.Failed(cause, object, object != null && spec.awaitsCleanup(object));
    }

    private Outcome work() throws Exception {
        PendingDeletes<T> deletes = parts.deletes();
        Refusal refusal = parts.refusal(key);
        if (refusal == null || refusal.reason() == Refusal.Reason.NOT_CURRENT) {
            deletes.handle(key, false, attempt);
        }
        if (refusal != null) {
            return new Outcome.Refused(refusal);
        }
        catchUp();
        attempt.require();
        Snapshot<T> before = primaries.peek(key);
        if (!parts.isObserved(key, before)) {
            return OVERTAKEN;
        }
        deletes.handle(key, true, attempt);
        for (Sweeper<T> sweeper : parts.sweepers().all()) {
            sweeper.removeOrphans(key, attempt.claim, parts.home().deletions(attempt, attempt.requests));
        }
        Snapshot<T> cached = primaries.coverage(key.namespace()).isUnavailable() ? null : primaries.peek(key);
        if (cached == null) {
            Snapshot<T> unselected = before == null ? parts.home().caches().awaitingCleanup(key) : null;
            if (unselected != null) {
                return cleanUpOutside(unselected);
            }
            parts.states().forget(key);
            return new Outcome.Nothing();
        }
        // The deletes that were just handled are those before the object that was there then.
        return before == null || !before.uid().equals(cached.uid()) || !parts.isObserved(key, cached)
                ? OVERTAKEN
                : handle(cached);
    }

    /**
     * After a take-over, or a write that may or may not have happened, the caches may lack what we must not do twice.
     */
    private void catchUp() throws InterruptedException {
        if (attempt.claim.takenOverAt().isPresent()) {
            parts.home()
                    .caches()
                    .catchUp(key.namespace(), attempt.claim.takenOverAt().getAsLong());
        }
        ObjectStates.State state = parts.states().find(key);
        if (state != null) {
            parts.home().services().clients().settle(state.writes, attempt.requests);
        }
    }

    private Outcome handle(Snapshot<T> cached) throws Exception {
        Finalizer<T> finalizer = spec.finalizer;
        if (finalizer != null && cached.deletionTime().isPresent()) {
            return finalizer.isOn(cached.finalizers()) ? cleanUp(cached, false) : new Outcome.Nothing();
        }
        ReconcileContext<T> context = context(cached);
        if (spec.isPaused(cached)) {
            return paused(context, Trouble.Sort.PAUSED, "The annotation " + spec.pausedBy + " is true.");
        }
        // Before the finalizer goes on: an object that cannot be reconciled has nothing to clean up.
        T copy = decode(context, null);
        if (finalizer != null && !(finalizer.isCurrent(cached) && scope.isStamped(cached))) {
            new FinalizerPatch(finalizer, cached, context.clients())
                    .add(cached.namespace().isEmpty() ? Map.of() : scope.stamp());
            Snapshot<T> now = primaries.peek(key);
            // Unless it is ours to see with the finalizer on, someone has changed it, and that change triggers again.
            return now == null
                            || !now.uid().equals(cached.uid())
                            || now.deletionTime().isPresent()
                            || !finalizer.isCurrent(now)
                            || !scope.isStamped(now)
                    ? new Outcome.Nothing()
                    : handle(now);
        }
        parts.deletes().remember(cached);
        ObjectStates.State state = parts.states().of(cached);
        if (spec.hasChildrenElsewhere() && !state.witnessed) {
            state.witnessed = parts.policies().ensureWitness(cached, context.client());
        }
        attempt.require();
        Result result = requireNonNull(
                requireNonNull(spec.reconciler).reconcile(copy, context),
                "the reconciler returned null; return Result.done()");
        boolean done = result.reason().isEmpty();
        if (done && !spec.systems.isEmpty()) {
            state.systems = systemsOf(cached.decode(), context);
        }
        context.references().dropOthers();
        if (done) {
            context.pruneNow();
        }
        if (spec.reportsReady) {
            context.draft().setReady(done, result.reason().orElse("Reconciled"), result.message(), false, false);
        }
        writeStatus(context);
        return new Outcome.Succeeded(
                done && context.wasOutdated() ? Result.againAfter(Duration.ZERO) : result,
                done ? null : Trouble.Sort.WAITING,
                done ? "" : result.reason().get() + ": " + result.message());
    }

    private List<ControllerSpec.OutsideSystem> systemsOf(T object, Context<T> context) throws Exception {
        List<ControllerSpec.OutsideSystem> systems = new ArrayList<>();
        for (Probe<T, ControllerSpec.OutsideSystem> probe : spec.systems) {
            Optional.ofNullable(probe.read(object, context)).ifPresent(systems::add);
        }
        return systems;
    }

    private Outcome paused(ReconcileContext<T> context, Trouble.Sort sort, String message) {
        if (spec.reportsReady) {
            context.draft().setCondition("Paused", Conditions.Value.TRUE, "Annotated", message);
        }
        writeStatus(context);
        return new Outcome.Succeeded(Result.done(), sort, message);
    }

    private Outcome cleanUpOutside(Snapshot<T> deleting) throws Exception {
        return parts.home().caches().hasBeenOurs(deleting)
                ? cleanUp(deleting, true)
                : new Outcome.Succeeded(
                        Result.done(),
                        Trouble.Sort.CLEANUP_WAITING,
                        "its namespace is not selected, and its finalizer may be that of another install; select the namespace to have it cleaned up");
    }

    private Outcome cleanUp(Snapshot<T> deleting, boolean metadataOnly) throws Exception {
        if (parts.home().services().isDryRun()) {
            return new Outcome.Succeeded(
                    Result.done(), Trouble.Sort.CLEANUP_WAITING, "it is being deleted, and a plan runs no cleanup");
        }
        Finalizer<T> finalizer = requireNonNull(spec.finalizer);
        ReconcileContext<T> context = context(deleting);
        Observed live = metadataOnly ? context.clients().read(deleting.kind(), key) : null;
        if (live != null && !live.hasUid(deleting.uid())) {
            return new Outcome.Nothing();
        }
        boolean orphaning = context.isOrphaning();
        if (orphaning && spec.hasChildrenElsewhere()) {
            parts.policies().noteOrphaning(deleting, context.client(), context.deletions());
        }
        if (spec.isPaused(deleting)) {
            String message =
                    "It is paused, so its cleanup waits until the annotation " + spec.pausedBy + " is removed.";
            context.warning("CleanupPaused", message);
            return paused(context, Trouble.Sort.CLEANUP_WAITING, message);
        }
        T copy = decode(context, live);
        if (orphaning) {
            context.releaseElsewhere(true);
        }
        attempt.require();
        finalizer.cleanup().cleanUp(copy, context);
        Duration postponement = context.postponement();
        writeStatus(context);
        if (postponement != null) {
            return new Outcome.Succeeded(
                    Result.againAfter(postponement), Trouble.Sort.CLEANUP_WAITING, context.awaited());
        }
        context.releaseElsewhere(context.isOrphaning());
        new FinalizerPatch(finalizer, deleting, context.clients())
                .remove(context.deletions(), parts.members()::areKnown);
        return new Outcome.Succeeded(Result.done(), null, "");
    }

    private ReconcileContext<T> context(Snapshot<T> snapshot) {
        ObjectStates.State state = parts.states().of(snapshot);
        ObjectStates.OwedStatus owed = state.owed;
        state.owed = null;
        repaying = owed != null && attempt.item.reasons().equals(List.of(Triggers.RETRY));
        latest = new ReconcileContext<>(
                parts, attempt, snapshot, state, repaying ? requireNonNull(owed).draft() : new StatusDraft(snapshot));
        if (repaying) {
            throw requireNonNull(owed).cause();
        }
        return latest;
    }

    /** An object that is being deleted is handed over as far as it fits, as someone has a finalizer to remove. */
    private T decode(ReconcileContext<T> context, @Nullable Observed live) {
        Snapshot<T> snapshot = context.snapshot();
        JsonCodec classes = parts.home().services().clients().classes();
        ObjectStates.State state = parts.states().of(snapshot);
        try {
            T whole = live == null ? snapshot.decode() : Codec.decode(classes, snapshot.kind(), key, live.json());
            state.undecodable = false;
            return whole;
        } catch (DecodeException e) {
            state.undecodable = true;
            if (snapshot.deletionTime().isEmpty()) {
                throw new TerminalException(Text.of(e));
            }
            misfit = "; it got only the fields that fit, as " + Text.of(e);
            T rest = Codec.decodeWhatFits(classes, snapshot.kind(), live == null ? snapshot.json() : live.json());
            if (live == null && Packed.of(snapshot).isPartial()) {
                rest.getMetadata().setAdditionalProperty(Codec.PARTIAL_MARK, true);
            }
            return rest;
        }
    }

    @Override
    public String describe(Throwable cause) {
        return Text.of(cause) + misfit;
    }

    /** Calls the failure hook and writes the status. Nothing that goes wrong here hides the failure. */
    @Override
    public boolean report(Outcome.Failed failure, String reason, String message, boolean terminal, boolean routine) {
        ReconcileContext<T> context = latest;
        if (context == null || !attempt.claim.isOpen()) {
            return true;
        }
        Thread.interrupted();
        attempt.setReporting(true);
        try {
            if (spec.reportsReady && !routine) {
                context.draft().setReady(false, reason, message, true, terminal);
            }
            if (spec.onFailure != null
                    && !repaying
                    && Refusal.waitIn(failure.cause()).isEmpty()) {
                callHook(spec.onFailure, context, failure.cause());
            }
            writeWhatIsValid(context);
            return true;
        } catch (RuntimeException e) {
            log().warn("{} cannot write the status of {}: {}", spec.name, key, Text.of(e));
            if (terminal) {
                parts.states().of(context.snapshot()).owed =
                        new ObjectStates.OwedStatus(context.draft(), (TerminalException) failure.cause());
            }
            return false;
        } finally {
            attempt.setReporting(false);
        }
    }

    private Logger log() {
        return parts.home().services().scheduler().logOf(Reconciliation.class);
    }

    private void callHook(BiConsumer<Context<T>, Throwable> hook, ReconcileContext<T> context, Throwable cause) {
        try {
            hook.accept(context, cause);
        } catch (Throwable e) {
            log().warn("The failure hook of {} failed on {}", spec.name, key, e);
        }
    }

    /** A status that the schema refuses must not keep the conditions from saying so. */
    private void writeWhatIsValid(ReconcileContext<T> context) {
        try {
            writeStatus(context);
        } catch (ApiException e) {
            if (!context.draft().retry(Failures.isInvalid(e))) {
                throw e;
            }
            writeWhatIsValid(context);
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
}
