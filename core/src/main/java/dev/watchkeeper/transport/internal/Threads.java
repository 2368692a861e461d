package dev.watchkeeper.transport.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts every thread of one manager or informer, so that {@link #close()} can leave none. */
public final class Threads implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Threads.class);
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private final Set<Thread> started = new HashSet<>();
    private final ThreadFactory workers = virtualIfPossible();
    private final ExecutorService pool = Executors.newCachedThreadPool(task -> track(Thread::new, "pool", task));
    private final ScheduledThreadPoolExecutor timer =
            new ScheduledThreadPoolExecutor(1, task -> track(Thread::new, "timer", task));

    public Threads() {
        timer.setRemoveOnCancelPolicy(true);
    }

    public Thread start(String name, Runnable task) {
        return launch(track(Thread::new, name, task));
    }

    /** Starts a thread for users' code: a virtual one where the JVM has them. */
    public Thread startWorker(String name, Runnable task) {
        return launch(track(workers, name, task));
    }

    /** Runs a task that may block. After {@link #close()} it does nothing. */
    public void execute(Runnable task) {
        try {
            pool.execute(task);
        } catch (RejectedExecutionException closed) {
            log.trace("Dropped a task after close", closed);
        }
    }

    /** Runs a task that does not block, once, after a delay. After {@link #close()} it does nothing. */
    public Future<?> schedule(Duration delay, Runnable task) {
        try {
            return timer.schedule(logging(task), delay.toNanos(), NANOSECONDS);
        } catch (RejectedExecutionException closed) {
            return CompletableFuture.completedFuture(closed);
        }
    }

    /** Runs a task that does not block, again and again. */
    public Future<?> every(Duration period, Runnable task) {
        return timer.scheduleWithFixedDelay(logging(task), period.toNanos(), period.toNanos(), NANOSECONDS);
    }

    /** Runs a task that may block, now and after each period, until its thread is interrupted. */
    public Thread repeat(String name, Duration period, Runnable task) {
        return start(name, () -> {
            do {
                logging(task).run();
            } while (sleep(Threads.jitter(period)));
        });
    }

    /** Sleeps, and returns false if interrupted. */
    public static boolean sleep(Duration time) {
        try {
            NANOSECONDS.sleep(time.toNanos());
            return !Thread.currentThread().isInterrupted();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Interrupts a thread and waits a while for it to end. */
    public static void stop(Thread thread) {
        stop(List.of(thread));
    }

    public static void stop(Collection<Thread> threads) {
        List<Thread> others = threads.stream()
                .filter(thread -> !thread.equals(Thread.currentThread()))
                .toList();
        others.forEach(Thread::interrupt);
        for (Thread thread : join(others, PATIENCE)) {
            log.warn("{} ignores its interrupt and is left running", thread.getName());
        }
    }

    /** Waits for threads to end, and returns those that have not. An interrupt is kept for the caller. */
    public static List<Thread> join(Collection<Thread> threads, Duration within) {
        long deadline = System.nanoTime() + within.toNanos();
        boolean interrupted = Thread.interrupted();
        for (Thread thread : threads) {
            try {
                if (!thread.equals(Thread.currentThread())) {
                    NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
                }
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return threads.stream().filter(Thread::isAlive).toList();
    }

    private static Runnable logging(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                log.error("A background task failed", e);
            }
        };
    }

    private static Thread launch(Thread thread) {
        thread.start();
        return thread;
    }

    private synchronized Thread track(ThreadFactory factory, String name, Runnable task) {
        Thread thread = factory.newThread(task);
        thread.setName("watchkeeper-" + name);
        thread.setDaemon(true);
        started.removeIf(old -> old.getState() == Thread.State.TERMINATED);
        started.add(thread);
        return thread;
    }

    private static ThreadFactory virtualIfPossible() {
        try {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            return (ThreadFactory) Class.forName("java.lang.Thread$Builder")
                    .getMethod("factory")
                    .invoke(builder);
        } catch (ReflectiveOperationException beforeJava21) {
            return Thread::new;
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
        pool.shutdown();
        List<Thread> all;
        synchronized (this) {
            all = List.copyOf(started);
        }
        stop(all);
    }

    public static Duration jitter(Duration period) {
        return Duration.ofNanos(
                (long) (period.toNanos() * ThreadLocalRandom.current().nextDouble(0.9, 1.1)));
    }
}
