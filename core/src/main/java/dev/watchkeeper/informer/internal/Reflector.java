package dev.watchkeeper.informer.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.Failures;
import dev.watchkeeper.transport.internal.RawObject;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.Threads;
import dev.watchkeeper.transport.internal.WatchStream;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one {@link Partition} equal to the server, on a thread of its own, until interrupted.
 *
 * <pre>
 * Starting --nothing stored--&gt; Listing ------------------&gt; Watching
 *     |                           ^  ^                      |  |
 *     |                    differs|  +--- history is gone --+  |
 *     +--restored--&gt; Verifying ---+                            |
 *                      ^    +--equal--&gt; Watching               |
 *                      +------------- after an outage ---------+
 * </pre>
 *
 * A step that fails is tried again after a backoff. Every watch asks the server to end it well within the stall
 * timeout, so silence for that long is a stall however quiet the kind is.
 */
final class Reflector<T extends HasMetadata> implements Runnable {
    private static final Logger log = LoggerFactory.getLogger(Reflector.class);
    private static final String BACK_IN_TIME = "the server has gone back in time";
    private static final int MOST_FAILURES_IN_STREAM = 3;
    private static final Duration LONGEST_WAIT_FOR_KIND = Duration.ofSeconds(10);

    private sealed interface State {}

    private record Starting() implements State {}

    /** {@code gap} says why continuity was lost; null if there was none to lose. */
    private record Listing(@Nullable String gap) implements State {}

    /** The cache may be from another history than the server's, and has to be compared with it. */
    private record Verifying() implements State {}

    /** {@code probe}: the last watch brought no news, so the server is asked where it stands. */
    private record Watching(boolean probe) implements State {}

    private final Partition<T> partition;
    private final Remote<T> remote;
    private final Vitals vitals;
    private final Duration stallTimeout;
    private final Backoff backoff;
    private final ThrottledLog failureLog = new ThrottledLog(log, Clock.SYSTEM);
    private int failures;
    private int failuresInStream;

    Reflector(Partition<T> partition, Remote<T> remote, Vitals vitals, Duration stallTimeout) {
        this.partition = partition;
        this.remote = remote;
        this.vitals = vitals;
        this.stallTimeout = stallTimeout;
        this.backoff = new Backoff(
                stallTimeout.dividedBy(50), stallTimeout.multipliedBy(3).dividedBy(4));
    }

    @Override
    public void run() {
        State state = new Starting();
        while (!Thread.currentThread().isInterrupted()) {
            try {
                state = step(state);
            } catch (StateException e) {
                partition.refuse(e);
                return;
            } catch (IOException | RuntimeException | Error e) {
                if (Thread.currentThread().isInterrupted()) {
                    return;
                }
                state = recover(state, e);
            }
        }
    }

    private State step(State state) throws IOException {
        if (state instanceof Watching watching) {
            return watch(watching.probe());
        }
        if (state instanceof Listing listing) {
            partition.replace(remote.list(partition::packUnlessKnown), listing.gap());
            return new Watching(false);
        }
        return state instanceof Verifying ? verify() : start();
    }

    private State start() throws IOException {
        if (!partition.fitsScope(remote.resource().namespaced())) {
            return new Starting();
        }
        if (!partition.restore()) {
            return new Listing(null);
        }
        return partition.position().isEmpty()
                ? new Listing("the process stopped in the middle of a list")
                : new Verifying();
    }

    private State watch(boolean probe) {
        String from = partition.position();
        String current = probe ? remote.currentVersion() : from;
        // A watch from the future is accepted, stays silent, and then skips changes.
        if (ResourceVersions.before(current, from)) {
            return new Listing(BACK_IN_TIME);
        }
        boolean trial = vitals.isTroubled();
        long seconds = trial
                ? 1
                : Math.max(1, (long)
                        (stallTimeout.toSeconds() * ThreadLocalRandom.current().nextDouble(0.55, 0.7)));
        long startedAt = System.nanoTime();
        remote.watch(from, seconds, (type, object) -> {
            accept(type, object);
            return true;
        });
        if (!partition.position().equals(from)) {
            return new Watching(false);
        }
        requireFullLength(startedAt, seconds);
        proven();
        // Nothing happened to this kind up to `current`, or the watch would have shown it. Moving on keeps a quiet
        // kind ahead of compaction, and assumes that the server's watches lag by less than this one lasted.
        partition.advance(trial ? from : current);
        return new Watching(true);
    }

    /** Replays history up to a consistent list of metadata, which the cache must then equal. */
    private State verify() {
        Inventory listed = partition.hasHollowObjects()
                ? partition.refill(remote.list(partition::packUnlessKnown))
                : remote.inventory();
        if (ResourceVersions.before(listed.version(), partition.position())) {
            return new Listing(BACK_IN_TIME);
        }
        boolean more = !partition.position().equals(listed.version());
        while (more) {
            more = replayTowards(listed.version()) && ResourceVersions.ordered(listed.version());
        }
        if (!partition.confirm(listed)) {
            return new Listing("the server's objects are not those that its history leads to");
        }
        return new Watching(false);
    }

    /** A replay has no end marker: it is over at the target, at an event beyond it, or after a watch without news. */
    private boolean replayTowards(String target) {
        String from = partition.position();
        var arrived = new AtomicBoolean();
        long startedAt = System.nanoTime();
        remote.watch(from, 1, (type, object) -> {
            boolean beyond = ResourceVersions.before(target, Metadata.of(object).resourceVersion());
            if (!beyond) {
                accept(type, object);
            }
            arrived.set(beyond || partition.position().equals(target));
            return !arrived.get();
        });
        boolean advanced = !partition.position().equals(from);
        if (!arrived.get() && !advanced) {
            requireFullLength(startedAt, 1);
        }
        return advanced && !arrived.get();
    }

    private void accept(WatchStream.Type type, RawObject object) throws IOException {
        partition.apply(type, object);
        proven();
    }

    private void proven() {
        if (failures > 1) {
            log.info("{}: watching again", partition);
        }
        failures = 0;
        failuresInStream = 0;
        vitals.proven();
    }

    private static void requireFullLength(long startedAt, long seconds) {
        if (System.nanoTime() - startedAt < SECONDS.toNanos(seconds) * 0.9) {
            throw new ApiException(0, "", "the server ended the watch early", Duration.ZERO);
        }
    }

    private State recover(State state, Throwable failure) {
        ApiException api = failure instanceof ApiException known
                ? known
                : new ApiException(0, "", Text.of(failure), Duration.ZERO);
        boolean waiting = api.code() == 403 || api.code() == 404;
        boolean following = state instanceof Watching || state instanceof Verifying;
        boolean expired = following && Failures.isOutOfHistory(api);
        if (api.code() == 404) {
            remote.forgetResource();
        }
        String message = api.code() == 404
                ? Text.of(new KindNotServedException(partition.kind().toString()))
                : Text.of(api);
        vitals.failed(message, waiting, Failures.isStall(api) || api.code() == 401);

        failures++;
        // One broken connection, or one 429 for a new CRD, is routine.
        if (waiting && partition.isOptional()) {
            if (failures == 1) {
                log.info("{} is optional, and waited for: {}", partition, message);
            }
        } else if (failures > 1 || waiting || Failures.isStall(api) || !(following || api.code() == 429)) {
            failureLog.warn(
                    partition + ": " + message + "; retrying", failure instanceof ApiException ? null : failure);
        }
        if (!expired || failures > 1) {
            Duration delay = backoff.after(failures);
            Threads.sleep(Backoff.longer(
                    api.retryAfter(),
                    Threads.jitter(
                            waiting && delay.compareTo(LONGEST_WAIT_FOR_KIND) > 0 ? LONGEST_WAIT_FOR_KIND : delay)));
        }
        if (expired) {
            return new Listing(api.code() == 410 ? "the server no longer has the history (410)" : BACK_IN_TIME);
        }
        // History can be unreadable without being expired, as when a compaction takes the state before the very next
        // event.
        if (following && Failures.isInStream(api) && ++failuresInStream >= MOST_FAILURES_IN_STREAM) {
            return new Listing("the server cannot replay its history: " + message);
        }
        if (!(state instanceof Watching)) {
            return state;
        }
        // An etcd restore takes an outage. Once the server has overtaken our position, only a comparison reveals it.
        return failures > 1 || vitals.sinceProof().compareTo(stallTimeout) >= 0 ? new Verifying() : new Watching(true);
    }
}
