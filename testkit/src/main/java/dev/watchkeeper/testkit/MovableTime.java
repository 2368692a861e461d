package dev.watchkeeper.testkit;

import dev.watchkeeper.controller.internal.ControllerDriver;
import dev.watchkeeper.manager.internal.ControllerRegistry;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;

/** The time of a test's managers. Only the time of day moves, so no Lease or timeout runs out. */
class MovableTime implements Embedding, Clock {
    private final AtomicReference<Duration> ahead = new AtomicReference<>(Duration.ZERO);
    private final List<ControllerRegistry> managers = new CopyOnWriteArrayList<>();

    void advance(Duration time) {
        if (time.isNegative() || time.toDays() > 36_500) {
            throw new IllegalArgumentException("the time moves forward, by up to 100 years, and not by " + time);
        }
        ahead.accumulateAndGet(time, Duration::plus);
        managers.forEach(controllers -> controllers.all().forEach(each -> new ControllerDriver(each).advance(time)));
    }

    @Override
    public Scheduler scheduler() {
        return new ThreadScheduler(this);
    }

    @Override
    public void built(ControllerRegistry controllers) {
        managers.add(controllers);
    }

    @Override
    public Instant now() {
        return SYSTEM.now().plus(ahead.get());
    }

    @Override
    public long nanos() {
        return SYSTEM.nanos();
    }

    @Override
    public void sleep(Duration time) throws InterruptedException {
        SYSTEM.sleep(time);
    }
}
