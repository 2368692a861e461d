package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.helpers.NOPLogger;

/** An operator's real threads. It knows when all of them are waiting, and can cut their pauses short. */
final class HurriedScheduler implements Scheduler {
    /** A longer timer, such as a resync's, would hide a missing trigger. */
    private static final Duration LONGEST_HURRIED = Duration.ofSeconds(2);

    private static final Duration LONGEST_HELD_BACK = Duration.ofSeconds(5);

    private final ThreadScheduler threads;
    private final Mirror lock;
    private final Map<Thread, BooleanSupplier> waiting = new HashMap<>();
    private final Set<Thread> leftOut = ConcurrentHashMap.newKeySet();
    private final Queue<Runnable> timers = new ConcurrentLinkedQueue<>();
    private int running;
    private long started;
    private long hurries;

    /** Null unless pooled work is being held back. */
    private @Nullable List<Runnable> heldBack;

    HurriedScheduler(Mirror lock, Clock clock) {
        threads = new ThreadScheduler(clock);
        this.lock = lock;
    }

    /** Empty while anything runs or could. Otherwise a number that differs if something has run in between. */
    OptionalLong restingAt() {
        synchronized (lock) {
            return running == 0 && waiting.values().stream().noneMatch(BooleanSupplier::getAsBoolean)
                    ? OptionalLong.of(started)
                    : OptionalLong.empty();
        }
    }

    /** Wakes those whose wait is over. */
    void signal() {
        synchronized (lock) {
            waiting.forEach((thread, over) -> {
                if (over.getAsBoolean()) {
                    LockSupport.unpark(thread);
                }
            });
        }
    }

    /** For a thread of this scheduler. The condition is asked under the lock. */
    void await(BooleanSupplier over, Duration atMost) throws InterruptedException {
        Deadline deadline = Deadline.after(clock(), atMost);
        Thread self = Thread.currentThread();
        synchronized (lock) {
            waiting.put(self, over);
            running -= leftOut.contains(self) ? 0 : 1;
        }
        while (true) {
            synchronized (lock) {
                if (over.getAsBoolean() || deadline.hasPassed() || self.isInterrupted()) {
                    waiting.remove(self);
                    count(1);
                    break;
                }
            }
            LockSupport.parkNanos(deadline.remaining().toNanos());
        }
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }

    /** For work that another thread will do. */
    private void countNew() {
        synchronized (lock) {
            running++;
            started++;
        }
    }

    private void count(int more) {
        synchronized (lock) {
            running += leftOut.contains(Thread.currentThread()) ? 0 : more;
            started++;
        }
    }

    void hurry() {
        Stream.generate(timers::poll)
                .limit(timers.size())
                .filter(Objects::nonNull)
                .toList()
                .forEach(Runnable::run);
        synchronized (lock) {
            hurries++;
        }
        signal();
    }

    /** For a thread that is about to wait for another cluster, of which nothing is known here. It no longer counts. */
    void leaveOut() {
        if (leftOut.add(Thread.currentThread())) {
            synchronized (lock) {
                running--;
            }
        }
    }

    boolean hasLeftOutAny() {
        return !leftOut.isEmpty();
    }

    /** Holds back all pooled work, such as handlers, until the threads that an action wakes are at rest again. */
    void beforeAnyHandler(Runnable action) {
        List<Runnable> later = new ArrayList<>();
        synchronized (lock) {
            heldBack = later;
        }
        try {
            action.run();
            Deadline deadline = Deadline.after(clock(), LONGEST_HELD_BACK);
            while (restingAt().isEmpty() && !deadline.hasPassed()) {
                LockSupport.parkNanos(200_000);
            }
        } finally {
            synchronized (lock) {
                heldBack = null;
                later.forEach(this::execute);
            }
        }
    }

    @Override
    public void execute(Runnable action) {
        synchronized (lock) {
            if (heldBack != null) {
                heldBack.add(action);
                return;
            }
        }
        countNew();
        threads.execute(() -> {
            try {
                action.run();
            } finally {
                count(-1);
            }
        });
    }

    @Override
    public Future<?> executeAfter(Duration delay, Runnable action) {
        var fired = new CompletableFuture<Boolean>();
        Runnable fire = () -> {
            if (fired.complete(true)) {
                execute(action);
            }
        };
        var unused = threads.schedule(delay, fire);
        if (delay.compareTo(LONGEST_HURRIED) <= 0) {
            timers.add(fire);
        }
        return fired;
    }

    @Override
    public Task loop(String name, Step step) {
        var ended = new AtomicBoolean();
        var begun = new AtomicBoolean();
        Runnable end = () -> count(ended.getAndSet(true) ? 0 : -1);
        countNew();
        Task task = threads.startWorker(name, () -> {
            try {

                for (Duration pause = begun.getAndSet(true) ? null : Duration.ZERO;
                        pause != null && !Thread.currentThread().isInterrupted();
                        pause = step.run()) {
                    long before;
                    synchronized (lock) {
                        before = hurries;
                    }
                    if (!pause.isZero()) {
                        await(() -> hurries > before, pause);
                    }
                }
            } catch (InterruptedException cancelled) {
                // The loop is over.
            } finally {
                end.run();
            }
        });
        return new Task() {
            @Override
            public void cancel() {
                if (!begun.getAndSet(true)) {
                    end.run();
                }
                task.cancel();
            }

            @Override
            public boolean await(Deadline deadline) {
                return task.await(deadline);
            }
        };
    }

    @Override
    public Future<?> schedule(Duration delay, Runnable action) {
        return threads.schedule(delay, action);
    }

    /** Whether workers are busy is asked of their controllers. */
    @Override
    public Task startWorker(String name, Runnable action) {
        return threads.startWorker(name, action);
    }

    @Override
    public Clock clock() {
        return threads.clock();
    }

    @Override
    public RandomGenerator random() {
        return threads.random();
    }

    @Override
    public Logger logOf(Class<?> source) {
        return NOPLogger.NOP_LOGGER;
    }

    @Override
    public void close(Duration grace) {
        threads.close(grace);
    }
}
