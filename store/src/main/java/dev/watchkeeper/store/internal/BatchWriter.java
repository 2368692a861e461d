package dev.watchkeeper.store.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gathers changes to one checkpoint in a batch, which a pooled thread commits as one transaction and repeats until it
 * succeeds. Only {@link #open()} blocks.
 */
final class BatchWriter<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(BatchWriter.class);
    private static final Duration LINGER = Duration.ofMillis(100);
    private static final Duration LAST_COMMIT = Duration.ofSeconds(3);
    private static final Backoff RETRY = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));

    /** A subscriber waits once this many changes are not stored, so that little is handled twice after a crash. */
    private static final int FULL = 5_000;

    /** Opens the checkpoint, and reads it. */
    interface Opener<T extends HasMetadata> {
        Opened<T> open(BooleanSupplier stillWanted) throws IOException;
    }

    record Opened<T extends HasMetadata>(CheckpointFile<T> file, CheckpointFile.Contents<T> contents) {}

    private enum State {
        IDLE,
        LINGERING,
        COMMITTING
    }

    /** What goes into one transaction. */
    static final class Batch<T extends HasMetadata> {
        private final Map<String, @Nullable Packed<T>> rows = new HashMap<>();
        private final Set<String> neverStored = new HashSet<>();
        private final Map<String, CheckpointFormat.Position> positions = new HashMap<>();
        private final CompletableFuture<Boolean> taken = new CompletableFuture<>();
        private final CompletableFuture<Boolean> stored = new CompletableFuture<>();
        private int changes;

        /** An object that the checkpoint cannot hold yet. If it is removed in the same batch, nothing is written. */
        void add(Snapshot<T> object) {
            if (!rows.containsKey(CheckpointFormat.OBJECT + object.uid())) {
                neverStored.add(object.uid());
            }
            put(object);
        }

        void put(Snapshot<T> object) {
            rows.put(CheckpointFormat.OBJECT + object.uid(), Packed.of(object));
        }

        void remove(String uid) {
            if (neverStored.remove(uid)) {
                rows.remove(CheckpointFormat.OBJECT + uid);
            } else {
                rows.put(CheckpointFormat.OBJECT + uid, null);
            }
        }

        void offer(Snapshot<T> object) {
            rows.put(CheckpointFormat.OFFERED + object.uid(), Packed.of(object));
        }

        void withdrawOffer(String uid) {
            rows.put(CheckpointFormat.OFFERED + uid, null);
        }

        void moveTo(String namespace, CheckpointFormat.Position position) {
            positions.put(namespace, position);
        }

        void countChange() {
            changes++;
        }

        private boolean isEmpty() {
            return rows.isEmpty() && positions.isEmpty() && changes == 0;
        }
    }

    private final String name;
    private final Opener<T> opener;
    private final Scheduler scheduler;
    private final boolean elected;
    private final Consumer<StateException> onRefusal;
    private final Troubles troubles;
    private volatile @Nullable CheckpointFile<T> file;

    private volatile boolean closed;

    @GuardedBy("this")
    private Batch<T> batch = new Batch<>();

    @GuardedBy("this")
    private CompletableFuture<?> lastTaken = CompletableFuture.completedFuture(true);

    @GuardedBy("this")
    private State state = State.IDLE;

    @GuardedBy("this")
    private boolean hurried;

    BatchWriter(
            String name, Opener<T> opener, Scheduler scheduler, boolean elected, Consumer<StateException> onRefusal) {
        this.name = name;
        this.opener = opener;
        this.scheduler = scheduler;
        this.elected = elected;
        this.onRefusal = onRefusal;
        troubles = new Troubles("The store", log, scheduler.clock());
    }

    /** Comes first, and once it has succeeded never again. */
    CheckpointFile.Contents<T> open() throws IOException {
        if (!closed) {
            Opened<T> opened = opener.open(() -> !closed);
            synchronized (this) {
                if (!closed) {
                    file = opened.file();
                    return opened.contents();
                }
            }
            opened.file().close();
        }
        throw new IOException("closed");
    }

    boolean carriesOutput() {
        return requireNonNull(file).carriesOutput();
    }

    /** Makes changes that are stored together or not at all. */
    synchronized void write(Consumer<Batch<T>> changes) {
        changes.accept(batch);
        commitSoon();
        if (batch.changes == FULL / 2) {
            hurry();
        }
    }

    /** Completes when everything written so far is stored, and never if the store fails for good. */
    synchronized CompletableFuture<?> flush() {
        if (batch.isEmpty()) {
            return lastTaken;
        }
        hurry();
        return batch.stored;
    }

    /** Null while there is room for more changes. */
    synchronized @Nullable CompletableFuture<?> congestion() {
        return batch.changes >= FULL ? batch.taken : null;
    }

    Optional<Trouble> trouble() {
        return troubles.any();
    }

    @GuardedBy("this")
    private void commitSoon() {
        if (state == State.IDLE && !closed && !batch.isEmpty()) {
            state = State.LINGERING;
            var unused = scheduler.executeAfter(hurried ? Duration.ZERO : LINGER, this::commitNext);
        }
    }

    @GuardedBy("this")
    private void hurry() {
        if (!hurried && state == State.LINGERING) {
            scheduler.execute(this::commitNext);
        }
        hurried = true;
    }

    private void commitNext() {
        Batch<T> next;
        synchronized (this) {
            if (state != State.LINGERING || closed) {
                return;
            }
            state = State.COMMITTING;
            hurried = false;
            next = batch;
            batch = new Batch<>();
            lastTaken = next.stored;
        }
        next.taken.complete(true);
        try {
            attempt(next, requireNonNull(file).encode(next.rows, next.positions), 1);
        } catch (RuntimeException | Error e) {
            giveUp(e);
        }
    }

    private void attempt(Batch<T> next, Map<String, byte @Nullable []> entries, int number) {
        if (closed) {
            return;
        }
        try {
            requireNonNull(file).commit(entries, next.changes);
        } catch (StateException | Error e) {
            giveUp(e);
            return;
        } catch (IOException | RuntimeException e) {
            String cause = "cannot store '" + name + "': " + Text.of(e);
            troubles.log(this, troubles.report(this, Trouble.Sort.STORE, "", cause), null, false);
            var unused = scheduler.executeAfter(RETRY.after(number), () -> attempt(next, entries, number + 1));
            return;
        }
        troubles.clear(this);
        synchronized (this) {
            state = State.IDLE;
            commitSoon();
        }
        next.stored.complete(true);
    }

    /**
     * Being fenced out is how a former leader's term is meant to end. If the term goes on regardless, the process must
     * not.
     */
    private void giveUp(Throwable cause) {
        StateException refusal = cause instanceof StateException known
                ? known
                : new StateException("cannot store '" + name + "': " + cause, cause);
        log.error(
                "{}",
                troubles.report(this, Trouble.Sort.STORE, "", Text.of(refusal)).cause());
        var unused = scheduler.executeAfter(elected ? LAST_COMMIT : Duration.ZERO, () -> {
            if (!elected || !closed) {
                onRefusal.accept(refusal);
            }
        });
    }

    /** Gives the last commit a few seconds, and then lets the store go. */
    CompletableFuture<?> close() {
        CompletableFuture<?> last =
                trouble().isEmpty() && file != null ? flush() : CompletableFuture.completedFuture(true);
        return scheduler
                .within(LAST_COMMIT, last)
                .thenAcceptAsync(
                        stored -> {
                            if (!stored) {
                                log.warn(
                                        "The last acknowledgements of '{}' were not stored; those changes will be delivered again",
                                        name);
                            }
                            CheckpointFile<T> open;
                            synchronized (this) {
                                open = closed ? null : file;
                                closed = true;
                            }
                            try {
                                if (open != null) {
                                    open.close();
                                }
                            } catch (RuntimeException e) {
                                log.warn("Cannot close '{}': {}", name, Text.of(e));
                            }
                        },
                        scheduler::execute);
    }
}
