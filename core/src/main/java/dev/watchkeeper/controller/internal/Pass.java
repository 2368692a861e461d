package dev.watchkeeper.controller.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;
import org.slf4j.event.Level;

/** One worker's turn with one key: deletes first, then orphans, then the object itself. */
final class Pass<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(Pass.class);
    private static final Trigger RETRY = new Trigger(Trigger.Type.RETRY, "", "");
    private static final Trigger SCHEDULED = new Trigger(Trigger.Type.SCHEDULED, "", "");
    private static final int FAILURES_BEFORE_EVENT = 3;

    private final Loop<T> loop;
    private final WorkQueue.Item<Key, Trigger> item;
    private final Key key;
    private final ShardClaim grant;
    private final Tally tally = new Tally();
    private final String id =
            HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
    private final Instant started = Instant.now();
    final Thread thread = Thread.currentThread();
    final long startedAt = System.nanoTime();
    private @Nullable Snapshot<T> object;
    private boolean timedOut;

    Pass(Loop<T> loop, WorkQueue.Item<Key, Trigger> item, ShardClaim grant) {
        this.loop = loop;
        this.item = item;
        this.key = item.key();
        this.grant = grant;
    }

    void run() {
        MDC.put("controller", loop.name());
        MDC.put("object", key.toString());
        MDC.put("reconcileId", id);
        Duration timeout = loop.blueprint.timeout;
        Future<?> deadline = timeout == null ? null : loop.services.threads().schedule(timeout, this::timeOut);
        try {
            Result result = work();
            if (end()) {
                throw new TimeoutException();
            }
            if (result != null) {
                succeeded(result);
            }
        } catch (Exception | Error e) {
            failed(e, end());
        } finally {
            if (deadline != null) {
                deadline.cancel(false);
            }
            List.of("controller", "object", "reconcileId").forEach(MDC::remove);
        }
    }

    synchronized void timeOut() {
        if (!tally.over) {
            timedOut = true;
            tally.over = true;
            thread.interrupt();
        }
    }

    /** After this no interrupt is sent. Says whether one was. */
    private synchronized boolean end() {
        tally.over = true;
        return timedOut;
    }

    /** Returns null if there was nothing to reconcile. */
    private @Nullable Result work() throws Exception {
        Tombstones<T> tombstones = loop.tombstones;
        if (tombstones != null && tombstones.isReadyFor(key)) {
            tombstones.bury(key, false);
        }
        if (!loop.isReadyFor(key)) {
            loop.park(item);
            return null;
        }
        catchUp();
        requireMandate();
        if (tombstones != null) {
            tombstones.bury(key, true);
        }
        for (Sweeper<T> sweeper : loop.sweepers) {
            sweeper.removeOrphans(key, this::requireMandate);
        }
        Snapshot<T> cached = loop.sources.primaries.peek(key);
        if (cached != null) {
            return handle(cached);
        }
        Snapshot<T> unselected = loop.sources.unselected == null ? null : loop.sources.unselected.peek(key);
        if (unselected != null && loop.sources.awaitsCleanup(unselected)) {
            return cleanUp(unselected, true);
        }
        loop.forget(key);
        return null;
    }

    /**
     * After a take-over, or a write that may or may not have happened, the caches may lack what we must not do twice.
     */
    private void catchUp() throws InterruptedException {
        if (grant.takenOverAt().isPresent()) {
            loop.sources.catchUp(null, key.namespace(), grant.takenOverAt().getAsLong());
        }
        Memory memory = loop.memories.get(key);
        if (memory != null) {
            for (Map.Entry<Kind<?>, Long> unsure : memory.unsure.entrySet()) {
                loop.sources.catchUp(unsure.getKey(), key.namespace(), unsure.getValue());
            }
            memory.unsure.clear();
        }
    }

    private @Nullable Result handle(Snapshot<T> cached) throws Exception {
        Finalizer<T> finalizer = loop.blueprint.finalizer;
        if (finalizer != null && cached.deletionTime().isPresent()) {
            return finalizer.isOn(cached.finalizers()) ? cleanUp(cached, false) : null;
        }
        PassContext<T> context = context(cached);
        if (finalizer != null && !finalizer.isCurrent(cached)) {
            finalizer.add(cached, context);
            Snapshot<T> now = loop.sources.primaries.peek(key);
            // Unless it is ours to see with the finalizer on, someone has changed it, and that change triggers again.
            if (now == null
                    || !now.uid().equals(cached.uid())
                    || now.deletionTime().isPresent()
                    || !finalizer.isCurrent(now)) {
                return null;
            }
            context = context(now);
        }
        if (loop.tombstones != null) {
            loop.tombstones.enrol(context.snapshot());
        }
        Result result = requireNonNull(
                requireNonNull(loop.blueprint.reconciler).reconcile(decode(context), context),
                "the reconciler returned null; return Result.done()");
        context.pruneNow();
        return result;
    }

    private @Nullable Result cleanUp(Snapshot<T> deleting, boolean metadataOnly) throws Exception {
        Finalizer<T> finalizer = requireNonNull(loop.blueprint.finalizer);
        PassContext<T> context = context(deleting);
        T whole = metadataOnly
                ? context.fetch(deleting.kind(), key)
                        .filter(live -> deleting.uid().equals(live.getMetadata().getUid()))
                        .orElse(null)
                : decode(context);
        if (whole == null) {
            return null;
        }
        finalizer.cleanup().cleanUp(whole, context);
        Duration postponement = context.postponement();
        if (postponement != null) {
            return Result.againAfter(postponement);
        }
        finalizer.remove(deleting, context);
        return Result.done();
    }

    private PassContext<T> context(Snapshot<T> snapshot) {
        object = snapshot;
        return new PassContext<>(
                new PassWrites.Scope(
                        loop.services,
                        loop.name(),
                        snapshot,
                        grant,
                        loop.memoryOf(key, snapshot.uid()),
                        loop.echoes,
                        tally),
                loop.sources,
                snapshot,
                item.reasons());
    }

    /** An earlier callback may have swallowed the interrupt, so this is checked before each of the user's. */
    private void requireMandate() {
        if (!grant.isOpen() || tally.over) {
            throw new IllegalStateException("the lease was lost, or the time ran out");
        }
    }

    private T decode(PassContext<T> context) {
        requireMandate();
        try {
            T decoded = context.snapshot().decode();
            context.scope.memory().undecodable = false;
            return decoded;
        } catch (DecodeException e) {
            context.scope.memory().undecodable = true;
            throw new TerminalException(Text.of(e));
        }
    }

    private boolean isCleanup() {
        return object != null && loop.sources.awaitsCleanup(object);
    }

    private void succeeded(Result result) {
        loop.queue.forget(key);
        Memory memory = loop.memories.get(key);
        if (memory != null) {
            Trouble before = memory.trouble;
            memory.trouble = isCleanup() && result.delay().isPresent()
                    ? new Trouble(
                            key,
                            true,
                            0,
                            before != null && before.cleanup() ? before.since() : startedAt,
                            "the cleanup says not yet")
                    : null;
        }
        result.delay().ifPresent(delay -> loop.queue.add(key, SCHEDULED, WorkQueue.Priority.URGENT, delay));
        report(result.delay().isPresent() ? Report.Outcome.AGAIN_AFTER : Report.Outcome.SUCCESS, "");
    }

    private void failed(Throwable failure, boolean late) {
        String message = late ? whyLate() : Text.of(failure);
        // Giving up on a cleanup would leave the object Terminating for good.
        boolean terminal = failure instanceof TerminalException && object != null && !isCleanup() && !late;
        Memory memory = loop.memories.computeIfAbsent(key, unused -> new Memory(""));
        Trouble before = memory.trouble;
        var trouble = new Trouble(
                key,
                isCleanup(),
                before == null ? 1 : before.failures() + 1,
                before == null ? startedAt : before.since(),
                message);
        memory.trouble = trouble;
        if (terminal) {
            loop.queue.forget(key);
        }
        String next = terminal
                ? "not retrying"
                : "retrying in "
                        + loop.queue
                                .retry(
                                        key,
                                        RETRY,
                                        failure instanceof ApiException api ? api.retryAfter() : Duration.ZERO)
                                .toMillis()
                        + " ms";
        report(
                late
                        ? Report.Outcome.TIMEOUT
                        : terminal
                                ? Report.Outcome.TERMINAL_ERROR
                                : failure instanceof Error ? Report.Outcome.PANIC : Report.Outcome.ERROR,
                message);
        if (!grant.isOpen()) {
            return;
        }
        boolean routine =
                failure instanceof ApiException api && api.code() == 409 && trouble.failures() < FAILURES_BEFORE_EVENT;
        boolean explained = failure instanceof ApiException
                || failure instanceof TerminalException
                || (before != null && before.message().equals(message));
        log.atLevel(routine ? Level.DEBUG : Level.WARN)
                .setCause(explained ? null : failure)
                .log("{} failed on {} (attempt {}): {}; {}", loop.name(), key, trouble.failures(), message, next);
        if (object != null && (terminal || trouble.failures() >= FAILURES_BEFORE_EVENT)) {
            loop.services
                    .events()
                    .record(object, loop.name(), "Warning", isCleanup() ? "CleanupFailed" : "ReconcileFailed", message);
        }
    }

    private String whyLate() {
        long took = System.nanoTime() - startedAt;
        Duration timeout = loop.blueprint.timeout;
        return (timeout != null && took >= timeout.toNanos() ? "timed out" : "cut short by the shutdown") + " after "
                + NANOSECONDS.toMillis(took) + " ms";
    }

    private void report(Report.Outcome outcome, String error) {
        loop.reports.accept(new Report(
                key,
                id,
                started,
                item.reasons(),
                outcome,
                error,
                item.waited(),
                System.nanoTime() - startedAt,
                tally.apiNanos.sum(),
                tally.writes.sum(),
                tally.skipped.sum()));
    }
}
