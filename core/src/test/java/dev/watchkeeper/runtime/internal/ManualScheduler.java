package dev.watchkeeper.runtime.internal;

import java.time.Duration;
import java.time.Instant;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.random.RandomGenerator;

/** Keeps what it is asked to execute until a test runs it. Time stands still. */
public final class ManualScheduler implements Scheduler, Clock {
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();

    /** Runs one task, and says whether there was one. */
    public boolean runNext() {
        Runnable task = tasks.poll();
        if (task != null) {
            task.run();
        }
        return task != null;
    }

    @Override
    public void execute(Runnable action) {
        tasks.add(action);
    }

    @Override
    public Future<?> schedule(Duration delay, Runnable action) {
        return new CompletableFuture<>();
    }

    @Override
    public Task loop(String name, Step step) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Task startWorker(String name, Runnable action) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Clock clock() {
        return this;
    }

    @Override
    public RandomGenerator random() {
        return new Random(1);
    }

    @Override
    public long nanos() {
        return 0;
    }

    @Override
    public Instant now() {
        return Instant.EPOCH;
    }

    @Override
    public void sleep(Duration time) {}
}
