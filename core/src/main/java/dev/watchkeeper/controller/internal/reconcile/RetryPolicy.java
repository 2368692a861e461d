package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.write.RequestLog;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** What follows a reconcile: when its key runs again, and what its trouble is. */
public final class RetryPolicy {
    private static final int FAILURES_BEFORE_EVENT = 3;

    /** The least wait for something to go or come back. The end of that usually triggers sooner. */
    private static final Duration LEAST_WAIT = Duration.ofSeconds(5);

    /** Tells the object itself of a failure. */
    public interface Reporter {
        String describe(Throwable cause);

        /** Says false if the object has yet to be told. */
        boolean report(Outcome.Report report);
    }

    private final ControllerSpec<?> spec;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final ObjectStates states;
    private final Troubles troubles;
    private final Consumer<ReconcileRecord> records;

    public RetryPolicy(ControllerKernel<?> kernel) {
        spec = kernel.spec;
        services = kernel.services;
        states = kernel.states;
        troubles = kernel.troubles;
        queue = kernel.queue;
        records = record -> kernel.listeners.forEach(listener -> listener.accept(record));
    }

    public void succeeded(Attempt attempt, Outcome.Succeeded outcome) {
        Key key = attempt.key;
        Optional<Duration> delay = outcome.result().delay();
        String awaited = Text.line(attempt.secrets.hideIn(outcome.cause()), 1000);
        if (!attempt.awaitsRetry) {
            queue.forget(key);
            if (outcome.rest() == null) {
                troubles.clear(key);
            } else {
                states.report(key, outcome.rest(), outcome.result().reason().orElse(""), awaited, null);
            }
        }
        delay.ifPresent(time -> queue.add(key, Triggers.SCHEDULED, WorkQueue.Priority.URGENT, time));
        record(
                attempt,
                delay.isPresent() ? ReconcileRecord.Outcome.AGAIN_AFTER : ReconcileRecord.Outcome.SUCCESS,
                "",
                awaited);
    }

    /** {@code late}: it was interrupted by its timeout, or by the shutdown. */
    public void failed(Attempt attempt, Outcome.Failed outcome, boolean late, Reporter reporter) {
        Key key = attempt.key;
        Throwable cause = outcome.cause();
        Optional<Refusal> wait = late ? Optional.empty() : waitIn(outcome);
        if (wait.isPresent()) {
            heldUp(attempt, outcome, wait.get(), reporter);
            return;
        }
        // Giving up on a cleanup would leave the object Terminating for good.
        boolean terminal =
                cause instanceof TerminalException && outcome.object() != null && !outcome.cleanup() && !late;
        Trouble before = troubles.find(key);
        boolean routine = cause instanceof ApiException api
                && api.code() == 409
                && !api.reason().equals("AlreadyOwned")
                && (before == null || before.failures() + 1 < FAILURES_BEFORE_EVENT);
        String reason = outcome.cleanup() ? "CleanupFailed" : "ReconcileFailed";
        String message = late ? whyLate(attempt) : reporter.describe(cause);
        // The time that it took would make each message another.
        boolean told = (late && !hasTimedOut(attempt))
                || reporter.report(new Outcome.Report(cause, reason, late ? "timed out" : message, terminal, routine));
        Trouble trouble = states.report(
                key,
                outcome.cleanup()
                        ? Trouble.Sort.CLEANUP_FAILING
                        : terminal ? Trouble.Sort.STALLED : Trouble.Sort.FAILING,
                reason,
                message,
                cause);
        if (terminal && told) {
            queue.forget(key);
        } else {
            queue.retry(key, Triggers.RETRY, cause instanceof ApiException api ? api.retryAfter() : Duration.ZERO);
        }
        record(
                attempt,
                late
                        ? ReconcileRecord.Outcome.TIMEOUT
                        : terminal
                                ? ReconcileRecord.Outcome.TERMINAL_ERROR
                                : cause instanceof Error
                                        ? ReconcileRecord.Outcome.PANIC
                                        : ReconcileRecord.Outcome.ERROR,
                message,
                "");
        if (attempt.claim.holds() && !routine) {
            boolean news = before == null || !before.cause().equals(message);
            troubles.log(
                    key,
                    trouble,
                    news && !(cause instanceof ApiException || cause instanceof TerminalException) ? cause : null,
                    news);
            if (terminal || trouble.failures() >= FAILURES_BEFORE_EVENT) {
                tell(attempt, outcome, trouble);
            }
        }
    }

    /** A cleanup that a terminating namespace refuses is a real failure, since the namespace waits for it. */
    private static Optional<Refusal> waitIn(Outcome.Failed outcome) {
        return Refusal.waitIn(outcome.cause())
                .or(() -> Stream.iterate(outcome.cause(), Objects::nonNull, Throwable::getCause)
                        .limit(8)
                        .filter(cause -> Failures.isNamespaceTerminating(cause) && !outcome.cleanup())
                        .findFirst()
                        .map(cause -> Refusal.Reason.DELETING.because(Text.of(cause))));
    }

    /** Most waits end within moments, and are worth no line and no Event. */
    private void heldUp(Attempt attempt, Outcome.Failed outcome, Refusal wait, Reporter reporter) {
        reporter.report(new Outcome.Report(outcome.cause(), wait.reason().word, wait.message(), false, false));
        Trouble trouble = states.report(
                attempt.key,
                outcome.cleanup() ? Trouble.Sort.CLEANUP_FAILING : Trouble.Sort.HELD_UP,
                wait.reason().word,
                wait.message(),
                null);
        queue.retry(attempt.key, Triggers.RETRY, LEAST_WAIT);
        record(attempt, ReconcileRecord.Outcome.AGAIN_AFTER, "", trouble.cause());
        if (services.clock().since(trouble.since()).compareTo(LEAST_WAIT) >= 0) {
            troubles.log(attempt.key, trouble, null, false);
            if (wait.reason() != Refusal.Reason.DELETING) {
                tell(attempt, outcome, trouble);
            }
        }
    }

    private void tell(Attempt attempt, Outcome.Failed outcome, Trouble trouble) {
        if (outcome.object() != null) {
            services.events()
                    .record(
                            attempt.eventPermit(),
                            outcome.object(),
                            spec.name,
                            "Warning",
                            trouble.reason(),
                            trouble.cause());
        }
    }

    private boolean hasTimedOut(Attempt attempt) {
        return spec.timeout != null && services.clock().since(attempt.startedAt).compareTo(spec.timeout) >= 0;
    }

    private String whyLate(Attempt attempt) {
        return (hasTimedOut(attempt) ? "timed out" : "cut short by the shutdown") + " after "
                + services.clock().since(attempt.startedAt).toMillis() + " ms";
    }

    private void record(Attempt attempt, ReconcileRecord.Outcome outcome, String error, String waitsFor) {
        RequestLog requests = attempt.requests;
        records.accept(new ReconcileRecord(
                attempt.key,
                attempt.id,
                attempt.started,
                attempt.item.reasons(),
                outcome,
                error,
                waitsFor,
                attempt.item.waited(),
                services.clock().nanos() - attempt.startedAt,
                requests.apiNanos(),
                requests.writes(),
                requests.skipped(),
                requests.warnings().stream().map(attempt.secrets::hideIn).toList(),
                requests.records(),
                requests.deletions()));
    }
}
