package dev.watchkeeper.simulation.internal;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;

/** One process's scheduler and clock. It can be paused, or killed between any two steps, and its clock may drift. */
final class SimulatedProcess implements Scheduler, Clock {
    private final World world;
    private final double rate;
    private final long origin;
    private long pausedUntil;
    private boolean alive = true;

    /** {@code rate} is how many of its seconds pass in a true one. */
    SimulatedProcess(World world, double rate) {
        this.world = world;
        this.rate = rate;
        origin = world.random.nextLong();
    }

    void kill() {
        alive = false;
    }

    boolean isAlive() {
        return alive;
    }

    void pause(long nanos) {
        pausedUntil = Math.max(pausedUntil, world.now() + nanos);
    }

    /** Blocks the calling code until a true time, and through any pause. */
    void blockUntil(long time, BooleanSupplier early) {
        world.runUntil(time, () -> !alive || early.getAsBoolean());
        while (alive && world.now() < pausedUntil) {
            world.runUntil(pausedUntil, () -> !alive);
        }
    }

    private long trueTimeAfter(Duration delay) {
        return world.now() + (long) Math.ceil((double) delay.toNanos() / rate);
    }

    private void runAt(long time, Runnable action) {
        world.at(time, () -> {
            if (alive && world.now() < pausedUntil) {
                runAt(pausedUntil, action);
            } else if (alive) {
                action.run();
            }
        });
    }

    /** A pooled thread usually starts at once, and sometimes late. */
    @Override
    public void execute(Runnable action) {
        runAt(world.now() + world.random.nextLong(World.millis(world.random.nextInt(10) == 0 ? 400 : 2)), action);
    }

    @Override
    public Future<?> schedule(Duration delay, Runnable action) {
        var task = new FutureTask<>(action, true);
        runAt(trueTimeAfter(delay), task);
        return task;
    }

    @Override
    public Task loop(String name, Step step) {
        var loop = new Loop(step);
        execute(loop);
        return loop;
    }

    private final class Loop implements Task, Runnable {
        private final Step step;
        private boolean cancelled;
        private boolean inStep;

        Loop(Step step) {
            this.step = step;
        }

        @Override
        public void run() {
            if (!cancelled) {
                inStep = true;
                Duration pause = step.run();
                inStep = false;
                if (pause != null) {
                    runAt(trueTimeAfter(pause), this);
                }
            }
        }

        @Override
        public void cancel() {
            cancelled = true;
        }

        /** A step under way is further down this very stack, so waiting cannot end it. */
        @Override
        public boolean await(Deadline deadline) {
            return !inStep;
        }
    }

    @Override
    public Task startWorker(String name, Runnable action) {
        throw new UnsupportedOperationException("reconciles are tested on the real server");
    }

    @Override
    public Clock clock() {
        return this;
    }

    @Override
    public RandomGenerator random() {
        return world.random;
    }

    @Override
    public long nanos() {
        return origin + (long) ((double) world.now() * rate);
    }

    @Override
    public Instant now() {
        return Instant.EPOCH.plusNanos(world.now());
    }

    @Override
    public void sleep(Duration time) {
        blockUntil(trueTimeAfter(time), () -> false);
    }

    @Override
    public void await(Future<?> future, Duration atMost) {
        blockUntil(trueTimeAfter(atMost), future::isDone);
        if (!alive) {
            world.runUntil(trueTimeAfter(atMost));
        }
    }
}
