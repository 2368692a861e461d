package dev.watchkeeper.quarkus.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Controller;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.util.List;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.Readiness;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and stops the manager with the application, and ends that if the manager cannot go on. */
@Singleton
@Readiness
public class ManagerLifecycle implements HealthCheck {
    private static final Logger log = LoggerFactory.getLogger(ManagerLifecycle.class);

    private final Manager manager;
    private final boolean enabled;
    private final boolean plans;

    ManagerLifecycle(Manager manager, Config config) {
        this.manager = manager;
        enabled = config.getOptionalValue("watchkeeper.enabled", Boolean.class).orElse(true);
        plans = config.getOptionalValue("watchkeeper.plan", String.class)
                .filter(text -> !text.isBlank() && !text.strip().equalsIgnoreCase("false"))
                .isPresent();
    }

    void start(@Observes StartupEvent event, @jakarta.enterprise.inject.Any Instance<Controller<?>> controllers) {
        if (enabled) {
            // Beans are lazy, so it is this that builds them.
            List<String> names = controllers.stream().map(Controller::name).toList();
            if (plans) {
                manager.run(); // It prints the plan, and ends the process.
            }
            log.info("Starting the controllers {}", names);
            manager.start();
            var keeper = new Thread(this::awaitEnd, "watchkeeper-await");
            keeper.setDaemon(true);
            keeper.start();
        }
    }

    private void awaitEnd() {
        try {
            manager.await();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException e) {
            log.error("The manager cannot go on, so the application stops", e);
            Quarkus.asyncExit(1);
        }
    }

    void stop(@Observes ShutdownEvent event) {
        manager.close();
    }

    @Override
    public HealthCheckResponse call() {
        List<String> problems = enabled ? manager.problems() : List.of();
        return HealthCheckResponse.named("watchkeeper")
                .status(problems.isEmpty())
                .withData("problems", String.join("; ", problems))
                .build();
    }
}
