package dev.watchkeeper.memory.internal;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.transport.ApiException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/** The history of each kind, and the watches that read it. All of it runs under the server's lock. */
final class MemoryWatches {
    private final class Log {
        final List<MemoryObjects.Change> changes = new ArrayList<>();
        final Condition grown = lock.newCondition();
    }

    private final Lock lock;
    private final Clock clock;
    private final Map<MemoryKinds.Served, Log> logs = new LinkedHashMap<>();
    private boolean closed;

    MemoryWatches(Lock lock, Clock clock) {
        this.lock = lock;
        this.clock = clock;
    }

    private Log of(MemoryKinds.Served kind) {
        return logs.computeIfAbsent(kind, unused -> new Log());
    }

    void observe(MemoryObjects.Change change) {
        of(change.kind()).changes.add(change);
        of(change.kind()).grown.signalAll();
    }

    /** Ends every watch. */
    void close() {
        closed = true;
        logs.values().forEach(log -> log.grown.signalAll());
    }

    /** The body of a watch, which blocks its reader. */
    @SuppressWarnings("JdkObsolete") // SequenceInputStream takes nothing else.
    InputStream open(MemoryKinds.Served kind, MemorySelection selection, byte[] first, long from, Duration timeout) {
        Log log = of(kind);
        Deadline end = Deadline.after(clock, timeout);
        return new SequenceInputStream(new Enumeration<>() {
            private int read = -1;
            private boolean over;

            @Override
            public boolean hasMoreElements() {
                return !over;
            }

            /** The stream asks for the first at once, so that one must not wait. */
            @Override
            public InputStream nextElement() {
                var events = new ByteArrayOutputStream();
                lock.lock();
                try {
                    while (read >= 0 && events.size() == 0 && !over) {
                        for (; read < log.changes.size(); read++) {
                            MemoryObjects.Change change = log.changes.get(read);
                            events.writeBytes(change.version() > from ? selection.event(change) : new byte[0]);
                        }
                        over = closed || end.hasPassed();
                        if (events.size() == 0 && !over) {
                            log.grown.awaitNanos(end.remaining().toNanos());
                        }
                    }
                    events.writeBytes(read < 0 ? first : new byte[0]);
                    read = Math.max(read, 0);
                    return new ByteArrayInputStream(events.toByteArray());
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                    over = true;
                    throw new ApiException(0, "", "the watch was stopped", Duration.ZERO);
                } finally {
                    lock.unlock();
                }
            }
        });
    }
}
