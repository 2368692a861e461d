package dev.watchkeeper.controller.internal.reconcile;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Handles one key once, by passing it through the controller's parts. It schedules nothing. */
public final class Reconciliation<T extends HasMetadata> implements RetryPolicy.Reporter {
    private final ControllerKernel<T> kernel;
    private final Turn.Factory<T> turns;
    private final Attempt attempt;
    private final Key key;
    private @Nullable Turn<T> latest;

    public Reconciliation(ControllerKernel<T> kernel, Turn.Factory<T> turns, Attempt attempt) {
        this.kernel = kernel;
        this.turns = turns;
        this.attempt = attempt;
        key = attempt.key;
    }

    public Outcome run() {
        try {
            return work();
        } catch (Throwable e) {
            return failed(e);
        }
    }

    private Outcome work() throws Exception {
        Refusal refusal = kernel.toBegin(key).refusal();
        if (refusal == null || refusal.reason() == Refusal.Reason.NOT_CURRENT) {
            for (Part<T> part : kernel.parts) {
                part.begin(attempt);
            }
        }
        if (refusal != null) {
            return new Outcome.Refused(refusal);
        }
        catchUp();
        attempt.require();
        Snapshot<T> before = kernel.primaries.peek(key);
        if (kernel.refusalOfParts(key, before) != null) {
            return new Outcome.Refused(Refusal.BEHIND);
        }
        for (Part<T> part : kernel.parts) {
            part.prepare(attempt, before);
        }
        Snapshot<T> selected =
                kernel.primaries.coverage(key.namespace()).isUnavailable() ? null : kernel.primaries.peek(key);
        Snapshot<T> object = selected == null && before == null ? kernel.caches.unselected(key) : selected;
        if (object == null) {
            kernel.states.forget(key);
            return new Outcome.Nothing();
        }
        // The parts have prepared for the object that was there then.
        if (selected != null
                && (before == null
                        || !before.uid().equals(selected.uid())
                        || kernel.refusalOfParts(key, selected) != null)) {
            return new Outcome.Refused(Refusal.BEHIND);
        }
        Turn<T> turn = turns.of(attempt, object, kernel.states.of(object));
        turn.unselected = selected == null;
        Outcome outcome = pass(turn, 0);
        // A child that was spared because the owner had changed is judged again.
        return outcome.isDone() && requireNonNull(latest).wasOutdated()
                ? new Outcome.Succeeded(Result.againAfter(Duration.ZERO), null, "")
                : outcome;
    }

    /** Each part wraps those after it, and the last wraps the user's function. */
    private Outcome pass(Turn<T> turn, int index) throws Exception {
        latest = turn;
        if (index == kernel.parts.size()) {
            return turn.call();
        }
        Part<T> part = kernel.parts.get(index);
        Part.Next<T> next = passed -> pass(passed, index + 1);
        return turn.isCleanup() ? part.cleanUp(turn, next) : part.reconcile(turn, next);
    }

    /**
     * After a take-over, or a write that may or may not have happened, the caches may lack what we must not do twice.
     */
    private void catchUp() throws InterruptedException {
        if (attempt.claim.takenOverAt().isPresent()) {
            kernel.caches.catchUp(key.namespace(), attempt.claim.takenOverAt().getAsLong());
        }
        ObjectStates.State state = kernel.states.find(key);
        if (state != null) {
            kernel.services.clients().settle(state.writes, attempt.requests);
        }
    }

    public Outcome failed(Throwable cause) {
        return new Outcome.Failed(cause, latest == null ? null : latest.owner, latest != null && latest.isCleanup());
    }

    @Override
    public String describe(Throwable cause) {
        return Text.of(cause, attempt.secrets) + (latest == null ? "" : latest.misfit);
    }

    @Override
    public boolean report(Outcome.Report report) {
        Turn<T> turn = latest;
        if (turn == null || !attempt.claim.holds()) {
            return true;
        }
        Thread.interrupted();
        attempt.setReporting(true);
        try {
            return kernel.parts.stream().map(part -> part.failed(turn, report)).reduce(true, Boolean::logicalAnd);
        } finally {
            attempt.setReporting(false);
        }
    }
}
