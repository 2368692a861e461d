package dev.watchkeeper.recorder.internal.journal;

import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.store.SqlStore;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The store as the runtime sees it: each subscriber's commit also appends the records of exactly the changes that it
 * covers.
 */
public final class JournalingStore implements StateStore {
    private static final long MOST_PENDING_BYTES = 16 << 20;

    /** One element for each change that the handler has finished, whether or not it made a record. */
    public static final class Outbox {
        private final Deque<Optional<Entry>> pending = new ArrayDeque<>();
        private long bytes;

        public synchronized void add(Optional<Entry> entry) throws InterruptedException {
            while (bytes > MOST_PENDING_BYTES) {
                wait();
            }
            pending.add(entry);
            bytes += size(entry);
        }

        synchronized List<Entry> peek(int changes) {
            return pending.stream().limit(changes).flatMap(Optional::stream).toList();
        }

        synchronized void drop(int changes) {
            for (int i = 0; i < changes && !pending.isEmpty(); i++) {
                bytes -= size(pending.remove());
            }
            notifyAll();
        }

        private static int size(Optional<Entry> entry) {
            return entry.map(present -> present.body().length).orElse(0);
        }
    }

    private final SqlStore store;
    private final IntConsumer appended;
    private final Map<String, Outbox> outboxes = new ConcurrentHashMap<>();

    public JournalingStore(SqlStore store, IntConsumer appended) {
        this.store = store;
        this.appended = appended;
    }

    public Outbox outbox(String subscriber) {
        return outboxes.computeIfAbsent("subscriber/" + subscriber, unused -> new Outbox());
    }

    @Override
    public boolean isShared() {
        return store.isShared();
    }

    /** The recorder's watches have replaced the values by the time they get here. */
    @Override
    public boolean keepsSecrets() {
        return true;
    }

    @Override
    public Checkpoint open(String name, boolean takeOver) throws IOException {
        SqlStore.SqlCheckpoint checkpoint = store.open(name, takeOver);
        Outbox outbox = outboxes.get(name);
        if (outbox == null) {
            return checkpoint;
        }
        // What an earlier term left uncommitted will be delivered again.
        outbox.drop(Integer.MAX_VALUE);
        return new Checkpoint() {
            @Override
            public void load(BiConsumer<String, byte[]> entries) throws IOException {
                checkpoint.load(entries);
            }

            @Override
            public void commit(Map<String, byte @Nullable []> entries, int changes) throws IOException {
                List<Entry> records = outbox.peek(changes);
                checkpoint.commit(entries, sql -> Journal.append(sql, records));
                outbox.drop(changes);
                appended.accept(records.size());
            }

            @Override
            public boolean carriesOutput() {
                return true;
            }

            @Override
            public void close() {
                outbox.drop(Integer.MAX_VALUE);
                checkpoint.close();
            }
        };
    }
}
