package dev.watchkeeper.spring;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Controller;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.ExitCodeGenerator;
import org.springframework.boot.availability.AvailabilityChangeEvent;
import org.springframework.boot.availability.LivenessState;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Starts the manager last and stops it first, and closes the application if the manager cannot go on. */
final class ManagerLifecycle implements SmartLifecycle, ExitCodeGenerator {
    private static final Logger log = LoggerFactory.getLogger(ManagerLifecycle.class);

    private final Manager manager;
    private final ObjectProvider<Controller<?>> controllers;
    private final ConfigurableApplicationContext context;
    private volatile boolean running;
    private volatile boolean failed;

    ManagerLifecycle(
            Manager manager, ObjectProvider<Controller<?>> controllers, ConfigurableApplicationContext context) {
        this.manager = manager;
        this.controllers = controllers;
        this.context = context;
    }

    @Override
    public void start() {
        // With lazy initialisation, nothing else would ask for them.
        List<String> names = controllers.stream().map(Controller::name).toList();
        String plan =
                context.getEnvironment().getProperty("watchkeeper.plan", "").strip();
        if (!plan.isEmpty() && !plan.equalsIgnoreCase("false")) {
            // A plan starts no such task, so this stops only a Manager bean that would really run.
            manager.whileRunning(() -> {
                throw new IllegalStateException(
                        "watchkeeper.plan is set, but the application's own Manager bean has not read it: pass the properties to its builder's settings()");
            });
            manager.run(); // It prints the plan, and ends the process.
        }
        log.info("Starting the controllers {}", names);
        manager.start();
        running = true;
        // The manager's own threads are daemons, so this one keeps an application without a web server alive.
        Thread starter = Thread.currentThread();
        var keeper = new Thread(() -> awaitEnd(starter), "watchkeeper-await");
        keeper.setDaemon(false);
        keeper.start();
    }

    private void awaitEnd(Thread starter) {
        try {
            manager.await();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException e) {
            failed = true;
            log.error("The manager cannot go on, so the application stops", e);
            AvailabilityChangeEvent.publish(context, LivenessState.BROKEN);
            context.close();
            exitAfter(starter);
        }
    }

    /** Once main has returned, nobody is left to ask for the exit code, and the JVM would end with 0. */
    private void exitAfter(Thread starter) {
        if (Set.of("main", "restartedMain").contains(starter.getName())) {
            try {
                starter.join();
                System.exit(getExitCode());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public void stop() {
        running = false;
        manager.close();
    }

    /** Spring 7 pauses an idle test context, and a closed manager cannot be started again. */
    public boolean isPauseable() {
        return false;
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getExitCode() {
        return failed ? 1 : 0;
    }
}
