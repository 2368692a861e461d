package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.PostponedException;
import dev.watchkeeper.client.internal.RequestLog;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** What follows a reconcile: when its key runs again, and who is told how it went. */
public final class RetryPolicy {
    private static final Logger log = LoggerFactory.getLogger(RetryPolicy.class);
    private static final int FAILURES_BEFORE_EVENT = 3;

    /**
     * The least wait while an owner, a child or a namespace is being deleted. The end of that usually triggers sooner.
     */
    private static final Duration WHILE_DELETING = Duration.ofSeconds(5);

    private final ControllerSpec<?> spec;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final ObjectStates states;
    private final Consumer<ReconcileRecord> records;
    private final ThrottledLog namespaceLog;

    public RetryPolicy(
            ControllerSpec<?> spec,
            ControllerServices services,
            WorkQueue<Key, Trigger> queue,
            ObjectStates states,
            Consumer<ReconcileRecord> records) {
        this.spec = spec;
        this.services = services;
        this.queue = queue;
        this.states = states;
        this.records = records;
        namespaceLog = ThrottledLog.perSubject(log, services.clock());
    }

    public void succeeded(Attempt attempt, Outcome.Succeeded outcome) {
        Key key = attempt.key;
        Optional<Duration> delay = outcome.result().delay();
        if (!attempt.awaitsRetry) {
            queue.forget(key);
        }
        ObjectStates.State state = states.find(key);
        if (state != null && !attempt.awaitsRetry) {
            FailingObject before = state.failure;
            state.failure = outcome.cleanup() && delay.isPresent()
                    ? new FailingObject(
                            key,
                            true,
                            0,
                            before != null && before.cleanup() ? before.since() : attempt.startedAt,
                            "the cleanup says not yet",
                            "")
                    : null;
        }
        delay.ifPresent(time -> queue.add(key, Triggers.SCHEDULED, WorkQueue.Priority.URGENT, time));
        record(attempt, delay.isPresent() ? ReconcileRecord.Outcome.AGAIN_AFTER : ReconcileRecord.Outcome.SUCCESS, "");
    }

    /**
     * Puts a failure into the object's status. {@code routine}: it will most likely pass by itself at the next attempt.
     */
    public interface StatusReporter {
        void report(Outcome.Failed failure, String message, boolean terminal, boolean routine);
    }

    /** {@code late}: it was interrupted by its timeout, or by the shutdown. */
    public void failed(Attempt attempt, Outcome.Failed outcome, boolean late, StatusReporter status) {
        Throwable cause = outcome.cause();
        if (!late && isPartOfDeletion(attempt, outcome)) {
            status.report(outcome, Text.of(cause), false, false);
            queue.retry(attempt.key, Triggers.RETRY, WHILE_DELETING);
            record(attempt, ReconcileRecord.Outcome.AGAIN_AFTER, "");
            return;
        }
        // Giving up on a cleanup would leave the object Terminating for good.
        boolean terminal =
                cause instanceof TerminalException && outcome.object() != null && !outcome.cleanup() && !late;
        ObjectStates.State state = states.at(attempt.key);
        FailingObject before = state.failure;
        var failure = new FailingObject(
                attempt.key,
                outcome.cleanup(),
                state.failures() + 1,
                before == null ? attempt.startedAt : before.since(),
                late ? whyLate(attempt) : Text.of(cause),
                FailingObject.stackOf(cause));
        boolean routine =
                cause instanceof ApiException api && api.code() == 409 && failure.failures() < FAILURES_BEFORE_EVENT;
        if (!late || hasTimedOut(attempt)) {
            // The time that it took would make each message another.
            status.report(outcome, late ? "timed out" : failure.message(), terminal, routine);
        }
        state.failure = failure;
        String next = "not retrying";
        if (terminal) {
            queue.forget(attempt.key);
        } else {
            next = "retrying in "
                    + queue.retry(
                                    attempt.key,
                                    Triggers.RETRY,
                                    cause instanceof ApiException api ? api.retryAfter() : Duration.ZERO)
                            .toMillis()
                    + " ms";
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
                failure.message());
        if (!attempt.claim.isOpen()) {
            return;
        }
        boolean explained = cause instanceof ApiException
                || cause instanceof TerminalException
                || (before != null && before.message().equals(failure.message()));
        log.atLevel(routine ? Level.DEBUG : Level.WARN)
                .setCause(explained ? null : cause)
                .log(
                        "{} failed on {} (attempt {}): {}; {}",
                        spec.name,
                        attempt.key,
                        failure.failures(),
                        failure.message(),
                        next);
        if (outcome.object() != null && (terminal || failure.failures() >= FAILURES_BEFORE_EVENT)) {
            services.events()
                    .record(
                            attempt.eventFence(),
                            outcome.object(),
                            spec.name,
                            "Warning",
                            outcome.cleanup() ? "CleanupFailed" : "ReconcileFailed",
                            failure.message());
        }
    }

    /** A cleanup that a terminating namespace refuses is a real failure, since the namespace waits for it. */
    private boolean isPartOfDeletion(Attempt attempt, Outcome.Failed outcome) {
        int depth = 0;
        for (Throwable cause = outcome.cause(); cause != null && depth++ < 8; cause = cause.getCause()) {
            if (cause instanceof PostponedException) {
                log.debug("{}: {}", spec.name, cause.getMessage());
                return true;
            }
            if (Failures.isNamespaceTerminating(cause) && !outcome.cleanup()) {
                namespaceLog.info(
                        attempt.key.namespace(),
                        spec.name + " makes nothing more for " + attempt.key + " and its like: " + Text.of(cause));
                return true;
            }
        }
        return false;
    }

    private boolean hasTimedOut(Attempt attempt) {
        return spec.timeout != null && services.clock().since(attempt.startedAt).compareTo(spec.timeout) >= 0;
    }

    private String whyLate(Attempt attempt) {
        return (hasTimedOut(attempt) ? "timed out" : "cut short by the shutdown") + " after "
                + services.clock().since(attempt.startedAt).toMillis() + " ms";
    }

    private void record(Attempt attempt, ReconcileRecord.Outcome outcome, String error) {
        RequestLog requests = attempt.requests;
        records.accept(new ReconcileRecord(
                attempt.key,
                attempt.id,
                attempt.started,
                attempt.item.reasons(),
                outcome,
                error,
                attempt.item.waited(),
                services.clock().nanos() - attempt.startedAt,
                requests.apiNanos(),
                requests.writes(),
                requests.skipped(),
                requests.warnings(),
                requests.records()));
    }
}
