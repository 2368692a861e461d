package dev.watchkeeper.controller.internal.reconcile;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.DeletionPolicy;
import dev.watchkeeper.client.internal.Evidence;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Probe;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.deletion.FinalizerPatch;
import dev.watchkeeper.controller.internal.deletion.PendingDeletes;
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
import java.util.Objects;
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

    /** Whether this turn has written the annotations. A transform or admission may hide them all the same. */
    private boolean stamped;

    /** Why the object does not fit its class, if its cleanup got an earlier state. */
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
        parts.receipts().withdrawIfPausedUnseen(key, before, attempt);
        parts.sweepers().takeTurn(key, () -> parts.home().deletions(attempt, attempt.requests));
        parts.witnesses().dismissStrays(key, before, attempt);
        Snapshot<T> cached = primaries.coverage(key.namespace()).isUnavailable() ? null : primaries.peek(key);
        if (cached == null) {
            Snapshot<T> unselected = before == null ? parts.home().caches().awaitingCleanup(key) : null;
            if (unselected != null) {
                return cleanUpOutside(unselected);
            }
            parts.leases().clearTroubles(key);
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
            return finalizer.isOn(cached.finalizers()) ? cleanUp(cached, false) : heldByOthers(cached);
        }
        ReconcileContext<T> context = context(cached);
        if (spec.isPaused(cached)) {
            return paused(context, Trouble.Sort.PAUSED, "The annotation " + spec.pausedBy + " is true.");
        }

        // Before the finalizer goes on: an object that cannot be reconciled has nothing to clean up.
        T copy = decode(context, null);
        Map<String, @Nullable String> stamps = finalizer == null ? Map.of() : missingStamps(cached);
        if (finalizer == null || (finalizer.isCurrent(cached) && (stamps.isEmpty() || stamped))) {
            return reconcile(copy, context);
        }

        Observed stored = new FinalizerPatch(finalizer, cached, context.clients()).add(stamps);
        if (stored != null) {
            parts.checkKept(stamps, stored);
        }
        Snapshot<T> now = primaries.peek(key);
        // Unless it is ours to see with the finalizer on, someone has changed it, and that change triggers again.
        if (stored == null
                || now == null
                || !now.uid().equals(cached.uid())
                || now.deletionTime().isPresent()
                || !finalizer.isCurrent(now)) {
            return new Outcome.Nothing();
        }
        stamped = true;
        return handle(now);
    }

    /** The annotations that a cleanup will need, and that the object does not have yet; a null value removes one. */
    private Map<String, @Nullable String> missingStamps(Snapshot<T> object) {
        Map<String, @Nullable String> stamps = parts.members().roster().changesFor(object);
        stamps.putAll(object.namespace().isEmpty() ? Map.of() : scope.stamp());
        if (!stamps.isEmpty()) {
            Map<String, String> present = object.annotations();
            stamps.entrySet().removeIf(stamp -> Objects.equals(stamp.getValue(), present.get(stamp.getKey())));
        }
        return stamps;
    }

    /** If the controller has been renamed, nothing else would ever say what the object waits for. */
    private Outcome heldByOthers(Snapshot<T> deleting) {
        return deleting.finalizers().stream()
                .filter(name -> name.matches("watchkeeper\\.dev/.+-children"))
                .<Outcome>map(name -> new Outcome.Succeeded(
                        Result.done(),
                        Trouble.Sort.CLEANUP_WAITING,
                        "it is held by another controller's finalizer " + name + "; if " + spec.name
                                + " replaces that controller, name it in formerManagers"))
                .findFirst()
                .orElse(new Outcome.Nothing());
    }

    private Outcome reconcile(T copy, ReconcileContext<T> context) throws Exception {
        Snapshot<T> cached = context.snapshot();
        ObjectStates.State state = parts.states().of(cached);
        parts.deletes().remember(cached);
        parts.receipts().ensure(cached, attempt);
        parts.witnesses().ensure(cached, attempt);
        attempt.require();
        Result result = requireNonNull(
                requireNonNull(spec.reconciler).reconcile(copy, context),
                "the reconciler returned null; return Result.done()");
        boolean done = result.reason().isEmpty();
        if (done && !spec.systems.isEmpty()) {
            state.systems = systemsOf(cached.decode(), context);
        }
        context.followNoOthers();
        if (done) {
            context.pruneEverywhere();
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
        parts.receipts().withdraw(context.snapshot(), attempt);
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

        if (spec.isPaused(deleting)) {
            String message =
                    "It is paused, so its cleanup waits until the annotation " + spec.pausedBy + " is removed.";
            context.warning("CleanupPaused", message);
            return paused(context, Trouble.Sort.CLEANUP_WAITING, message);
        }
        if (context.deletionPolicy() == DeletionPolicy.ORPHAN) {
            context.releaseElsewhere(DeletionPolicy.ORPHAN);
        }
        if (finalizer.cleanup() != null) {
            T copy = decode(context, live);
            attempt.require();
            finalizer.cleanup().cleanUp(copy, context);
        }
        Duration postponement = context.postponement();
        writeStatus(context);
        if (postponement != null) {
            return new Outcome.Succeeded(
                    Result.againAfter(postponement), Trouble.Sort.CLEANUP_WAITING, context.awaited());
        }
        Evidence.CleanedUp evidence = context.releaseElsewhere(context.deletionPolicy());
        new FinalizerPatch(finalizer, deleting, context.clients())
                .remove(context.deletions(), evidence, () -> parts.witnesses().dismiss(deleting, attempt));
        // A member that has joined meanwhile has its turn next time.
        return new Outcome.Succeeded(evidence.holds() ? Result.done() : Result.againAfter(Duration.ZERO), null, "");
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

    /**
     * A cleanup that lacked a field would succeed and leak. So it gets an earlier state that was whole, or does not
     * run.
     */
    private T decode(ReconcileContext<T> context, @Nullable Observed live) {
        Snapshot<T> snapshot = context.snapshot();
        JsonCodec classes = parts.home().services().clients().classes();
        ObjectStates.State state = parts.states().of(snapshot);
        try {
            T whole = live == null ? snapshot.decode() : Codec.decode(classes, snapshot.kind(), key, live.json());
            state.undecodable = false;
            state.lastFit = live == null
                            && (spec.finalizer != null || !snapshot.finalizers().isEmpty())
                    ? snapshot
                    : state.lastFit;
            return whole;
        } catch (DecodeException e) {
            state.undecodable = true;
            Snapshot<?> earlier = state.lastFit;
            if (snapshot.deletionTime().isEmpty()) {
                throw new TerminalException(Text.of(e));
            } else if (earlier == null) {
                throw new TerminalException(
                        Text.of(e) + ". No earlier state is known, so its cleanup waits until that field is corrected");
            }
            misfit = "; it got the last state that fit, as " + Text.of(e);
            T copy = Codec.decodeAsBefore(
                    classes, snapshot.kind(), key, live == null ? snapshot.json() : live.json(), earlier.json());
            if (Packed.of(earlier).isPartial()) {
                copy.getMetadata().setAdditionalProperty(Codec.PARTIAL_MARK, true);
            }
            return copy;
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
        if (context == null || !attempt.claim.holds()) {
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
