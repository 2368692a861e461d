package dev.watchkeeper.informer.internal.reflector;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/**
 * Keeps one {@link NamespaceWatch} equal to the server, a step at a time.
 *
 * <pre>
 * Starting   nothing stored: Listing          restored: Verifying
 * Listing    Watching
 * Watching   renewed: Watching                after an outage: Verifying
 *            expired at a renewal: Comparing  history lost in any other way: Listing, with a gap
 * Verifying  equal: Watching                  different: Listing, with a gap
 * Comparing  equal: Watching                  different: Listing, with a gap
 * </pre>
 *
 * The position moves only to a version that a watch has delivered, or to that of a consistent list which has been
 * compared with the cache. A server's watches can lag its lists by minutes, so a quiet watch proves nothing about a
 * version that came from anywhere else.
 *
 * <p>Every watch asks the server to end it well within the stall timeout, so silence for that long is a stall however
 * quiet the kind is. A step that fails is tried again after a backoff.
 */
public final class Reflector<T extends HasMetadata> implements Scheduler.Step {

    private static final String BACK_IN_TIME = "the server has gone back in time";
    private static final String EXPIRED = "the server no longer has the history (410)";
    private static final int MOST_FAILURES_IN_STREAM = 3;
    private static final Duration LONGEST_WAIT_FOR_KIND = Duration.ofSeconds(10);

    /** A watch from a version that the server has not reached is accepted and stays silent, so silence is checked. */
    private static final Duration QUIET_CHECK = Duration.ofMinutes(5);

    private sealed interface State {}

    private record Starting() implements State {}

    /** {@code gap} says why continuity was lost; null if there was none to lose. */
    private record Listing(@Nullable String gap) implements State {}

    /** The cache may be from another history than the server's, and has to be compared with it. */
    private record Verifying() implements State {}

    /** The position has expired although the watch never broke, as happens to a quiet kind without bookmarks. */
    private record Comparing() implements State {}

    /** What came just before a watch. */
    private enum Watching implements State {
        AFTER_LIST,
        AFTER_TIMEOUT,
        AFTER_BREAK
    }

    private final NamespaceWatch<T> cache;
    private final ListWatcher server;
    private final WatchHealth health;
    private final BooleanSupplier fitsScope;
    private final Scheduler scheduler;
    private final Clock clock;
    private final Duration stallTimeout;
    private final Backoff backoff;
    private final Logger log;
    private final Troubles troubles;
    private State state = new Starting();
    private int failures;
    private int failuresInStream;

    /** The thread that is in a watch, if one is. */
    @GuardedBy("this")
    private @Nullable Thread watcher;

    private volatile boolean woken;

    /** When the server was last known to be at or past our position. */
    private long confirmedAt;

    /** {@code fitsScope} is asked first, and says false if the kind turns out to have no such namespace. */
    public Reflector(
            NamespaceWatch<T> cache,
            ListWatcher server,
            BooleanSupplier fitsScope,
            Scheduler scheduler,
            Duration stallTimeout) {
        this.cache = cache;
        this.server = server;
        this.fitsScope = fitsScope;
        this.scheduler = scheduler;
        this.stallTimeout = stallTimeout;
        health = cache.health();
        clock = scheduler.clock();
        backoff = new Backoff(
                stallTimeout.dividedBy(50), stallTimeout.multipliedBy(3).dividedBy(4));
        log = scheduler.logOf(Reflector.class);
        troubles = new Troubles(cache.toString(), log, clock);
    }

    @Override
    public @Nullable Duration run() {
        try {
            if (state instanceof Starting && !fitsScope.getAsBoolean()) {
                return null;
            }
            state = step();
            return Duration.ZERO;
        } catch (StateException e) {
            cache.refuse(e);
            return null;
        } catch (IOException | RuntimeException | Error e) {
            return cache.isClosed() ? null : recover(e);
        }
    }

    /** Ends the watch that is under way, if the cache is to hold other shards. On any thread. */
    public synchronized void reconsider() {
        if (watcher != null && !woken && cache.hasOtherShards()) {
            woken = true;
            watcher.interrupt();
        }
    }

    /** Says whether the watch was ended by {@link #reconsider()}, or not begun for the same reason. */
    private boolean watchUnlessReconsidered(String from, long seconds) {
        synchronized (this) {
            if (cache.hasOtherShards()) {
                return true;
            }
            watcher = Thread.currentThread();
            woken = false;
        }
        try {
            server.watch(from, seconds, (type, object) -> {
                accept(type, object);
                return !woken;
            });
        } catch (ApiException e) {
            if (!woken) {
                throw e;
            }
        } finally {
            synchronized (this) {
                watcher = null;
                if (woken && !cache.isClosed()) {
                    Thread.interrupted();
                }
            }
        }
        return woken;
    }

    private State step() throws IOException {
        if (state instanceof Watching watching) {
            if (cache.hasOtherShards() && !cache.narrow()) {
                return new Listing("this replica has taken more shards");
            }
            return watch(watching);
        }
        if (state instanceof Listing listing) {
            cache.replace(cache.list(), listing.gap());
            return listed();
        }
        return state instanceof Verifying ? verify() : state instanceof Comparing ? compare() : start();
    }

    private State listed() {
        confirmedAt = clock.nanos();
        return Watching.AFTER_LIST;
    }

    private State start() throws IOException {
        if (!cache.restore()) {
            return new Listing(null);
        }
        return cache.position().isEmpty()
                ? new Listing("the process stopped in the middle of a list")
                : new Verifying();
    }

    private State watch(Watching after) {
        String from = cache.position();
        if (after == Watching.AFTER_BREAK || clock.since(confirmedAt).compareTo(QUIET_CHECK) > 0) {
            if (ResourceVersions.before(server.currentVersion(), from)) {
                return new Listing(BACK_IN_TIME);
            }
            confirmedAt = clock.nanos();
        }
        // After trouble a short watch comes first, as only its end can prove that a quiet kind is seen again.
        long seconds = health.isTroubled()
                ? 1
                : Math.max(
                        1, (long) (stallTimeout.toSeconds() * scheduler.random().nextDouble(0.55, 0.7)));
        long startedAt = clock.nanos();
        try {
            if (watchUnlessReconsidered(from, seconds)) {
                return Watching.AFTER_BREAK;
            }
        } catch (ApiException e) {
            if (after == Watching.AFTER_TIMEOUT
                    && Failures.isExpiredInStream(e)
                    && cache.position().equals(from)) {
                return new Comparing();
            }
            throw e;
        }
        if (ranItsTime(startedAt, seconds)) {
            health.ranItsTime(startedAt);
        }
        if (!cache.position().equals(from)) {
            confirmedAt = clock.nanos();
            return ranItsTime(startedAt, seconds) ? Watching.AFTER_TIMEOUT : Watching.AFTER_BREAK;
        }
        requireFullLength(startedAt, seconds);
        proven();
        // The version stays. A checkpoint notes that it is still current, which keeps a later gap short.
        cache.advance(from);
        return ranItsTime(startedAt, seconds) ? Watching.AFTER_TIMEOUT : Watching.AFTER_BREAK;
    }

    /**
     * Takes a list's version if the cache equals the list. That cannot see an object that came and went after the last
     * state that the watch delivered, so any sign that more was missed makes it a gap.
     */
    private State compare() {
        Inventory listed = cache.inventory();
        if (ResourceVersions.before(listed.version(), cache.position())) {
            return new Listing(BACK_IN_TIME);
        }
        return health.sinceProof().compareTo(stallTimeout) < 0 && cache.adopt(listed) ? listed() : new Listing(EXPIRED);
    }

    /** Replays history up to a consistent list of metadata, which the cache must then equal. */
    private State verify() {
        Inventory listed = cache.hasHollowObjects() ? cache.refill(cache.list()) : cache.inventory();
        if (ResourceVersions.before(listed.version(), cache.position())) {
            return new Listing(BACK_IN_TIME);
        }
        boolean more = !cache.position().equals(listed.version());
        while (more) {
            more = replayTowards(listed.version()) && ResourceVersions.ordered(listed.version());
        }
        return cache.confirm(listed)
                ? listed()
                : new Listing("the server's objects are not those that its history leads to");
    }

    /** A replay has no end marker: it is over at the target, at an event beyond it, or after a watch without news. */
    private boolean replayTowards(String target) {
        String from = cache.position();
        var arrived = new AtomicBoolean();
        long startedAt = clock.nanos();
        server.watch(from, 1, (type, object) -> {
            boolean beyond =
                    ResourceVersions.before(target, MetadataReader.of(object).resourceVersion());
            if (!beyond) {
                accept(type, object);
            }
            arrived.set(beyond || cache.position().equals(target));
            return !arrived.get();
        });
        boolean advanced = !cache.position().equals(from);
        if (!arrived.get() && !advanced) {
            requireFullLength(startedAt, 1);
        }
        return advanced && !arrived.get();
    }

    private void accept(WatchStream.Type type, RawObject object) throws IOException {
        cache.apply(type, object);
        proven();
    }

    private void proven() {
        if (failures > 1) {
            log.info("{}: watching again", cache);
        }
        failures = 0;
        failuresInStream = 0;
        health.proven();
    }

    /** A watch that overran was not being read, because of back-pressure or a pause, and the server may have cut it. */
    private boolean ranItsTime(long startedAt, long seconds) {
        Duration took = clock.since(startedAt);
        return took.toMillis() >= seconds * 900 && took.compareTo(stallTimeout.plusSeconds(seconds)) < 0;
    }

    private void requireFullLength(long startedAt, long seconds) {
        if (clock.since(startedAt).toMillis() < seconds * 900) {
            throw new ApiException(0, "", "the server ended the watch early", Duration.ZERO);
        }
    }

    /** Chooses the next state, and returns the pause before it. */
    private Duration recover(Throwable thrown) {
        ApiException failure =
                thrown instanceof ApiException known ? known : new ApiException(0, "", Text.of(thrown), Duration.ZERO);
        boolean unavailable = failure.code() == 403 || failure.code() == 404;
        boolean following = state instanceof Watching || state instanceof Verifying;
        boolean expired = following && Failures.isOutOfHistory(failure);
        failures++;
        report(failure, thrown, unavailable, following);

        Duration delay = backoff.after(failures);
        Duration pause = expired && failures == 1
                ? Duration.ZERO
                : Backoff.longer(
                        failure.retryAfter(),
                        scheduler.jitter(unavailable ? Backoff.shorter(delay, LONGEST_WAIT_FOR_KIND) : delay));
        if (expired || state instanceof Comparing) {
            state = new Listing(expired && failure.code() != 410 ? BACK_IN_TIME : EXPIRED);
        } else if (following && Failures.isInStream(failure) && ++failuresInStream >= MOST_FAILURES_IN_STREAM) {
            // History can be unreadable without being expired, as when a compaction takes the state before the very
            // next event.
            state = new Listing("the server cannot replay its history: " + Text.of(failure));
        } else if (state instanceof Watching) {
            // After etcd is restored from a backup, its versions can pass ours again. That takes an outage, and only
            // comparing the cache with a list detects it.
            boolean outage = failures > 1
                    || health.sinceProof().compareTo(stallTimeout) >= 0
                    || pause.compareTo(stallTimeout.dividedBy(10)) > 0;
            state = outage ? new Verifying() : Watching.AFTER_BREAK;
        }
        return pause;
    }

    private void report(ApiException failure, Throwable thrown, boolean unavailable, boolean following) {
        String message = Text.of(
                failure.code() == 404
                        ? new KindNotServedException(cache.spec().kind().toString())
                        : failure);
        Trouble trouble = unavailable
                ? health.unavailable(message, failure.code() == 403)
                : health.failed(message, Failures.isStall(failure) || failure.code() == 401);
        // One broken connection, a 410 after it, or one 429 for a new CRD, is routine.
        if (unavailable && cache.spec().has(WatchSpec.Flag.OPTIONAL)) {
            if (failures == 1) {
                log.info("{} is optional, and waited for: {}", cache, message);
            }
        } else if (failures > (failure.code() == 410 ? 2 : 1)
                || unavailable
                || Failures.isStall(failure)
                || !(following || failure.code() == 429)) {
            troubles.log(this, trouble, thrown instanceof ApiException ? null : thrown, false);
        }
    }
}
