package dev.watchkeeper.parts.internal.tasks;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.manager.internal.ManagerPart;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Text;
import java.util.Deque;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What users run for as long as their manager does, on every replica. */
public final class Companions implements ManagerPart {
    private static final Logger log = LoggerFactory.getLogger(Companions.class);

    private final Queue<Callable<? extends AutoCloseable>> waiting = new ConcurrentLinkedQueue<>();
    private final Deque<AutoCloseable> running = new ConcurrentLinkedDeque<>();

    /** Held while they start, so that they do so in order. */
    private final Lock turn;

    @GuardedBy("this")
    private @Nullable Thread starter;

    private volatile boolean closed;

    private final Scheduler scheduler;

    public Companions(Scheduler scheduler) {
        this.scheduler = scheduler;
        turn = scheduler.clock().newLock();
    }

    public void add(Callable<? extends AutoCloseable> start) {
        waiting.add(start);
    }

    /** One that fails is kept, so that a second start cannot succeed without it. */
    @Override
    public void launch() {
        if (isStarting()) {
            return; // A task has added another, which the loop below comes to next.
        }
        turn.lock();
        try {
            setStarter(Thread.currentThread());
            while (!closed && !waiting.isEmpty()) {
                running.push(waiting.element().call());
                waiting.remove();
            }
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException("a task of whileRunning could not start: " + Text.of(e), e);
        } finally {
            setStarter(null);
            turn.unlock();
            if (closed) {
                closeAll();
            }
        }
    }

    private synchronized boolean isStarting() {
        return Thread.currentThread().equals(starter);
    }

    private synchronized void setStarter(@Nullable Thread thread) {
        starter = thread;
    }

    /** Starts no more, and interrupts one that is starting. */
    @Override
    public synchronized void interrupt() {
        closed = true;
        if (starter != null && !starter.equals(Thread.currentThread())) {
            starter.interrupt();
        }
    }

    @Override
    public void close(Deadline deadline) {
        deadline.await(scheduler.submit(this::closeAll));
    }

    /** In reverse order. */
    private void closeAll() {
        for (AutoCloseable task = running.poll(); task != null; task = running.poll()) {
            try {
                task.close();
            } catch (Exception e) {
                log.warn(
                        "A task of whileRunning could not close",
                        SecretValues.current().hideIn(e));
            }
        }
    }
}
