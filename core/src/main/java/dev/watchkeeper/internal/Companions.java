package dev.watchkeeper.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Text;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Callable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What users run for as long as their manager does, on every replica. */
final class Companions {
    private static final Logger log = LoggerFactory.getLogger(Companions.class);

    @GuardedBy("this")
    private final Deque<Callable<? extends AutoCloseable>> waiting = new ArrayDeque<>();

    @GuardedBy("this")
    private final Deque<AutoCloseable> running = new ArrayDeque<>();

    synchronized void add(Callable<? extends AutoCloseable> start) {
        waiting.add(start);
    }

    /** One that fails is kept, so that a second start cannot succeed without it. */
    synchronized void start() {
        while (!waiting.isEmpty()) {
            try {
                running.push(waiting.element().call());
            } catch (RuntimeException e) {
                throw e;
            } catch (Exception e) {
                throw new IllegalStateException("a task of whileRunning could not start: " + Text.of(e), e);
            }
            waiting.remove();
        }
    }

    /** In reverse order. */
    synchronized void close() {
        while (!running.isEmpty()) {
            try {
                running.pop().close();
            } catch (Exception e) {
                log.warn("A task of whileRunning could not close", e);
            }
        }
    }
}
