package dev.watchkeeper.runtime.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The real scheduler. It knows every thread that it has started, so that {@link #close()} can leave none. */
public final class ThreadScheduler implements Scheduler, AutoCloseable {
    /** How long users' code gets to heed an interrupt before it is left running. */
    public static final Duration INTERRUPT_GRACE = Duration.ofSeconds(5);

    private static final Logger log = LoggerFactory.getLogger(ThreadScheduler.class);
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(1);

    /**
     * A virtual thread's every request wakes a poller and a timer as well, which makes it much dearer. So only the
     * workers beyond this many are virtual.
     */
    static final int PLATFORM_WORKERS = 32;

    private final ThreadFactory virtual = virtualIfPossible();
    private final Semaphore platformWorkers = new Semaphore(PLATFORM_WORKERS);
    private final ExecutorService pool = Executors.newCachedThreadPool(action -> track(Thread::new, "pool", action));
    private final ScheduledThreadPoolExecutor timer =
            new ScheduledThreadPoolExecutor(1, action -> track(Thread::new, "timer", action));

    @GuardedBy("this")
    private final Set<Thread> started = new HashSet<>();

    private volatile boolean closed;

    private final Clock clock;

    public ThreadScheduler() {
        this(Clock.SYSTEM);
    }

    public ThreadScheduler(Clock clock) {
        this.clock = clock;
        timer.setRemoveOnCancelPolicy(true);
    }

    @Override
    public Clock clock() {
        return clock;
    }

    @Override
    public RandomGenerator random() {
        return ThreadLocalRandom.current();
    }

    @Override
    public void execute(Runnable action) {
        try {
            pool.execute(logging(action));
        } catch (RejectedExecutionException e) {
            log.trace("Dropped a task after close", e);
        }
    }

    @Override
    public Future<?> schedule(Duration delay, Runnable action) {
        try {
            return timer.schedule(logging(action), delay.toNanos(), NANOSECONDS);
        } catch (RejectedExecutionException e) {
            return CompletableFuture.completedFuture(e);
        }
    }

    @Override
    public Task loop(String name, Step step) {
        return new ThreadTask(Thread::new, name, task -> {
                    for (Duration pause = Duration.ZERO; pause != null && task.pause(pause); ) {
                        try {
                            pause = step.run();
                        } catch (Throwable e) {
                            log.error("A step of {} failed", name, e);
                            pause = PAUSE_AFTER_FAILURE;
                        }
                    }
                })
                .start();
    }

    @Override
    public Task startWorker(String name, Runnable action) {
        if (!platformWorkers.tryAcquire()) {
            return new ThreadTask(virtual, name, task -> action.run()).start();
        }
        return new ThreadTask(Thread::new, name, task -> {
                    try {
                        action.run();
                    } finally {
                        platformWorkers.release();
                    }
                })
                .start();
    }

    private final class ThreadTask implements Task {
        private final Thread thread;
        private volatile boolean cancelled;

        ThreadTask(ThreadFactory factory, String name, Consumer<ThreadTask> body) {
            thread = track(factory, name, () -> body.accept(this));
        }

        ThreadTask start() {
            if (!closed) {
                thread.start();
            }
            return this;
        }

        /** Says whether to go on. The flag is set before its interrupt is sent, so any other interrupt is a stray. */
        boolean pause(Duration time) {
            Deadline end = Deadline.after(clock(), time);
            Thread.interrupted();
            while (!cancelled && !closed && !end.hasPassed()) {
                LockSupport.parkNanos(end.remaining().toNanos());
                Thread.interrupted();
            }
            return !cancelled && !closed;
        }

        @Override
        public void cancel() {
            cancelled = true;
            if (!thread.equals(Thread.currentThread())) {
                thread.interrupt();
            }
        }

        @Override
        public boolean await(Deadline deadline) {
            return join(thread, deadline);
        }
    }

    private static boolean join(Thread thread, Deadline deadline) {
        boolean interrupted = Thread.interrupted();
        while (thread.isAlive() && !thread.equals(Thread.currentThread()) && !deadline.hasPassed()) {
            try {
                NANOSECONDS.timedJoin(thread, deadline.remaining().toNanos());
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return !thread.isAlive();
    }

    /** Runs something if the JVM is told to stop, until the result is run. */
    public static Runnable onShutdown(Runnable action) {
        var hook = new Thread(action, "watchkeeper-shutdown");
        Runtime.getRuntime().addShutdownHook(hook);
        return () -> {
            try {
                Runtime.getRuntime().removeShutdownHook(hook);
            } catch (IllegalStateException e) {
                log.debug("The JVM is stopping");
            }
        };
    }

    private static Runnable logging(Runnable action) {
        return () -> {
            try {
                action.run();
            } catch (Throwable e) {
                log.error("A background task failed", e);
            }
        };
    }

    private synchronized Thread track(ThreadFactory factory, String name, Runnable action) {
        Thread thread = factory.newThread(action);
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
        close(INTERRUPT_GRACE);
    }

    @Override
    public void close(Duration grace) {
        closed = true;
        timer.shutdownNow();
        pool.shutdown();
        List<Thread> others;
        synchronized (this) {
            others = started.stream()
                    .filter(thread -> !thread.equals(Thread.currentThread()))
                    .toList();
        }
        others.forEach(Thread::interrupt);
        Deadline deadline = Deadline.after(clock(), grace);
        for (Thread thread : others) {
            if (!join(thread, deadline)) {
                log.warn("{} ignores its interrupt and is left running", thread.getName());
            }
        }
    }
}
