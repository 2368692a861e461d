package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.locks.Lock;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** One process's threads and clock, on {@link Turns}. A thread usually starts at once, and sometimes late. */
final class TurnScheduler implements Scheduler, Clock {
    private static final long POLL = 10_000_000;

    private final Turns turns;
    private final RandomGenerator random;
    private final Set<Thread> busy = new LinkedHashSet<>();
    private boolean closed;

    TurnScheduler(Turns turns, RandomGenerator random) {
        this.turns = turns;
        this.random = random;
    }

    private void after(long nanos, Runnable action) {
        turns.after(nanos, () -> {
            if (!closed) {
                busy.add(Thread.currentThread());
                try {
                    action.run();
                } finally {
                    busy.remove(Thread.currentThread());
                }
            }
        });
    }

    @Override
    public void execute(Runnable action) {
        after(random.nextLong(random.nextInt(20) == 0 ? 300_000_000 : 1_000_000), action);
    }

    @Override
    public Future<?> schedule(Duration delay, Runnable action) {
        var task = new CompletableFuture<Boolean>();
        after(delay.toNanos(), () -> {
            if (task.complete(true)) {
                action.run();
            }
        });
        return task;
    }

    @Override
    public Task loop(String name, Step step) {
        var loop = new Loop(step);
        execute(loop);
        return loop;
    }

    @Override
    public Task startWorker(String name, Runnable action) {
        return loop(name, () -> {
            action.run();
            return null;
        });
    }

    private final class Loop implements Task, Runnable {
        private final Step step;
        private final CompletableFuture<Boolean> done = new CompletableFuture<>();
        private @Nullable Thread inStep;
        private boolean cancelled;

        Loop(Step step) {
            this.step = step;
        }

        @Override
        public void run() {
            Duration pause = null;
            if (!cancelled) {
                inStep = Thread.currentThread();
                pause = step.run();
                inStep = null;
            }
            if (pause == null || cancelled) {
                done.complete(true);
            } else {
                after(pause.toNanos(), this);
            }
        }

        @Override
        public void cancel() {
            cancelled = true;
            if (inStep == null) {
                done.complete(true);
            } else if (!inStep.equals(Thread.currentThread())) {
                inStep.interrupt();
            }
        }

        @Override
        public boolean await(Deadline deadline) {
            return !Thread.currentThread().equals(inStep) && deadline.await(done);
        }
    }

    @Override
    public void close(Duration grace) {
        closed = true;
        busy.stream().filter(thread -> !thread.equals(Thread.currentThread())).forEach(Thread::interrupt);
    }

    @Override
    public Clock clock() {
        return this;
    }

    @Override
    public RandomGenerator random() {
        return random;
    }

    @Override
    public long nanos() {
        return turns.now();
    }

    @Override
    public Instant now() {
        return Instant.EPOCH.plusNanos(turns.now());
    }

    @Override
    public Lock newLock() {
        return new TurnLock(turns);
    }

    @Override
    public void sleep(Duration time) throws InterruptedException {
        Turns.Wait wait = turns.newWait();
        wait.wakeAfter(time.toNanos());
        block(wait);
    }

    @Override
    public void await(Future<?> future, Duration atMost) throws InterruptedException {
        Turns.Wait wait = turns.newWait();
        if (future instanceof CompletableFuture<?> completable) {
            var unused = completable.whenComplete((result, failure) -> wait.wakeAfter(0));
            wait.wakeAfter(atMost.toNanos());
        } else {
            wait.wakeAfter(Math.min(POLL, atMost.toNanos()));
        }
        block(wait);
    }

    private static void block(Turns.Wait wait) throws InterruptedException {
        wait.block();
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }

    /** Sleeps through interrupts, and forgets them. */
    void sleepDeaf(Duration time) {
        for (Deadline end = Deadline.after(this, time); !end.hasPassed(); ) {
            Thread.interrupted();
            Turns.Wait wait = turns.newWait();
            wait.wakeAfter(end.remaining().toNanos());
            wait.block();
        }
    }
}
