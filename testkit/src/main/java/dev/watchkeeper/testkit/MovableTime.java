package dev.watchkeeper.testkit;

import dev.watchkeeper.controller.internal.ControllerDriver;
import dev.watchkeeper.manager.internal.ControllerRegistry;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.testkit.internal.run.MovableClock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The time of a test's managers. */
class MovableTime extends MovableClock implements Embedding {
    private final List<ControllerRegistry> managers = new CopyOnWriteArrayList<>();

    @Override
    public void advance(Duration time) {
        super.advance(time);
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
}
