package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stores the objects as a subscriber has acknowledged them, with the resourceVersion that they add up to. There is no
 * log: after a restart the server's history, or a comparison with its present, yields what was not acknowledged.
 *
 * <p>Acknowledgements gather in a batch, which a pooled thread commits as one transaction and repeats until it
 * succeeds.
 */
public final class Checkpointer<T extends HasMetadata> implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Checkpointer.class);
    private static final Duration LINGER = Duration.ofMillis(100);
    private static final Duration LAST_COMMIT = Duration.ofSeconds(3);
    private static final Backoff RETRY = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));
    private static final int FULL = 5_000;

    /**
     * {@code version} is empty if the objects cannot be resumed from. The subscriber may or may not know those
     * {@code offered}.
     */
    record Restored<T extends HasMetadata>(
            List<Packed<T>> objects, List<Packed<T>> offered, String version, Instant time) {}

    private final class Batch {
        final Map<String, @Nullable Packed<T>> objects = new HashMap<>();
        final Set<String> neverStored = new HashSet<>();
        final Map<String, Rows.Position> positions = new HashMap<>();
        int changes;

        boolean isEmpty() {
            return objects.isEmpty() && positions.isEmpty() && changes == 0;
        }
    }

    private final Informers informers;
    private final StateStore store;
    private final String name;
    private final WatchSpec<T> spec;
    private final Codec<T> codec;
    private final boolean disposable;
    private final ThrottledLog failureLog = new ThrottledLog(log, Clock.SYSTEM);
    private final ReentrantLock opening = new ReentrantLock();
    private CheckpointFile.Contents<T> unclaimed = new CheckpointFile.Contents<>(List.of(), List.of(), Map.of());
    private final Set<String> offered = new HashSet<>();
    private volatile @Nullable CheckpointFile<T> file;
    private volatile @Nullable String problem;
    private Batch batch = new Batch();
    private long taken;
    private long committed;
    private boolean committing;
    private boolean hurry;
    private boolean closed;

    Checkpointer(
            Informers informers, StateStore store, String name, WatchSpec<T> spec, Codec<T> codec, boolean disposable) {
        this.informers = informers;
        this.store = store;
        this.name = name;
        this.spec = spec;
        this.codec = codec;
        this.disposable = disposable;
    }

    /** Opens the checkpoint, and returns every stored object. */
    public List<Packed<T>> restoreAll() throws IOException {
        Restored<T> restored = restore("");
        return restored == null ? List.of() : restored.objects();
    }

    /** Hands over one partition's stored state, once; null if it has none. */
    @Nullable
    Restored<T> restore(String namespace) throws IOException {
        opening.lock();
        try {
            if (file == null) {
                open();
            }
            Predicate<Packed<T>> here =
                    object -> namespace.isEmpty() || object.namespace().equals(namespace);
            Rows.Position position = unclaimed.positions().get(namespace);
            var restored = new Restored<>(
                    only(unclaimed.objects(), here),
                    only(unclaimed.offered(), here),
                    position == null ? "" : position.version(),
                    position == null ? Instant.EPOCH : position.time());
            unclaimed = new CheckpointFile.Contents<>(
                    only(unclaimed.objects(), here.negate()),
                    only(unclaimed.offered(), here.negate()),
                    unclaimed.positions());
            return position == null
                            && restored.objects().isEmpty()
                            && restored.offered().isEmpty()
                    ? null
                    : restored;
        } finally {
            opening.unlock();
        }
    }

    private List<Packed<T>> only(List<Packed<T>> objects, Predicate<Packed<T>> wanted) {
        return objects.stream().filter(wanted).toList();
    }

    /** Whether the subscriber may see this object without the store having heard of it. */
    synchronized boolean needsOffer(Snapshot<T> object) {
        return !requireNonNull(file).carriesOutput() && !offered.contains(object.uid());
    }

    /** Stores objects that the subscriber is about to see for the first time. {@link #flush} before showing them. */
    synchronized void offer(List<Snapshot<T>> objects) {
        objects.stream()
                .filter(object -> offered.add(object.uid()))
                .forEach(object -> batch.objects.put(Rows.OFFERED + object.uid(), Packed.of(object)));
        commitSoon();
    }

    private void open() throws IOException {
        Provenance provenance = Provenance.of(informers.server(), informers.cluster(), spec);
        if (isClosed()) {
            throw new IOException("closed");
        }
        var opened = new CheckpointFile<>(
                store.open(name, informers.isElected()), name, codec, spec.kind(), store.keepsSecrets());
        try {
            unclaimed = opened.load(provenance, disposable);
            synchronized (this) {
                if (closed) {
                    throw new IOException("closed");
                }
                unclaimed.offered().forEach(object -> offered.add(object.uid()));
                file = opened;
            }
        } catch (IOException | RuntimeException e) {
            opened.close();
            throw e;
        }
    }

    synchronized void acknowledge(@Nullable Change<T> change, String namespace, @Nullable String position) {
        if (change instanceof Change.OfObject<T> about
                && offered.remove(about.object().uid())) {
            batch.objects.put(Rows.OFFERED + about.object().uid(), null);
        }
        if (change instanceof Change.Deleted<T> deleted) {
            remove(deleted.object().uid());
        } else if (change instanceof Change.OfObject<T> about && !(change instanceof Change.Resynced)) {
            if (change instanceof Change.Added
                    && !batch.objects.containsKey(Rows.OBJECT + about.object().uid())) {
                batch.neverStored.add(about.object().uid());
            }
            put(about.object());
        }
        if (position != null) {
            batch.positions.put(namespace, new Rows.Position(position, Instant.now()));
        }
        if (change != null && !disposable) {
            batch.changes++;
        }
        if (batch.changes == FULL / 2) {
            hurry = true;
            notifyAll();
        }
        commitSoon();
    }

    public synchronized void put(Snapshot<T> object) {
        batch.objects.put(Rows.OBJECT + object.uid(), Packed.of(object));
        commitSoon();
    }

    public synchronized void remove(String uid) {
        if (batch.neverStored.remove(uid)) {
            batch.objects.remove(Rows.OBJECT + uid);
        } else {
            batch.objects.put(Rows.OBJECT + uid, null);
        }
        commitSoon();
    }

    /** Holds up a subscriber while the store is behind or down, so that little is handled twice after a crash. */
    synchronized void awaitRoom() throws InterruptedException {
        while (batch.changes >= FULL && !closed) {
            wait();
        }
    }

    /** Waits until everything given so far is stored, and says whether it is. */
    public synchronized boolean flush(Duration timeout) throws InterruptedException {
        long target = batch.isEmpty() ? taken : taken + 1;
        long deadline = System.nanoTime() + timeout.toNanos();
        hurry = true;
        notifyAll();
        while (committed < target && !closed && deadline - System.nanoTime() > 0) {
            NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
        return committed >= target;
    }

    public @Nullable String problem() {
        return problem;
    }

    private void commitSoon() {
        if (!committing && !closed) {
            committing = true;
            informers.threads().execute(this::commitAll);
        }
    }

    private void commitAll() {
        try {
            for (Batch next = nextBatch(); next != null; next = nextBatch()) {
                commit(requireNonNull(file), next);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException | Error e) {
            giveUp(
                    e instanceof StateException refusal
                            ? refusal
                            : new StateException("cannot store '" + name + "': " + e, e));
        }
    }

    /**
     * Being fenced out is how a former leader's term is meant to end. If the term goes on regardless, the process must
     * not.
     */
    private void giveUp(StateException refusal) {
        problem = Text.of(refusal);
        log.error("{}", problem);
        if (!informers.isElected() || (Threads.sleep(LAST_COMMIT) && !isClosed())) {
            informers.refused(refusal);
        }
    }

    private synchronized @Nullable Batch nextBatch() throws InterruptedException {
        long deadline = System.nanoTime() + LINGER.toNanos();
        while (!hurry && !closed && deadline - System.nanoTime() > 0) {
            NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
        hurry = false;
        committing = !batch.isEmpty() && !closed;
        if (!committing) {
            return null;
        }
        Batch next = batch;
        batch = new Batch();
        taken++;
        notifyAll();
        return next;
    }

    private void commit(CheckpointFile<T> target, Batch next) throws InterruptedException {
        Map<String, byte @Nullable []> entries = target.encode(next.objects, next.positions);
        for (int attempt = 1; !isClosed(); attempt++) {
            try {
                target.commit(entries, next.changes);
                problem = null;
                synchronized (this) {
                    committed++;
                    notifyAll();
                }
                return;
            } catch (IOException | RuntimeException e) {
                if (e instanceof StateException refusal) {
                    throw refusal;
                }
                problem = "cannot store '" + name + "': " + Text.of(e);
                failureLog.warn(problem + "; retrying", null);
                NANOSECONDS.sleep(RETRY.after(attempt).toNanos());
            }
        }
    }

    synchronized boolean isClosed() {
        return closed;
    }

    @Override
    public void close() {
        boolean interrupted = Thread.interrupted();
        try {
            if (problem == null && file != null && !flush(LAST_COMMIT)) {
                log.warn(
                        "The last acknowledgements of '{}' were not stored; those changes will be delivered again",
                        name);
            }
        } catch (InterruptedException e) {
            interrupted = true;
        }
        synchronized (this) {
            closed = true;
            notifyAll();
        }
        CheckpointFile<T> open = file;
        if (open != null) {
            open.close();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
