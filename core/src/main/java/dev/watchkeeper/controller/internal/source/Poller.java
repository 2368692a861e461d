package dev.watchkeeper.controller.internal.source;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One poll of outside state, while this process has any keys. */
public final class Poller implements Scheduler.Step {
    private static final Logger log = LoggerFactory.getLogger(Poller.class);

    private final ControllerSpec.Poll poll;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final ThrottledLog failureLog;
    private Map<Key, ?> last = Map.of();

    public Poller(ControllerSpec.Poll poll, ControllerServices services, WorkQueue<Key, Trigger> queue) {
        this.poll = poll;
        this.services = services;
        this.queue = queue;
        failureLog = new ThrottledLog(log, services.clock());
    }

    @Override
    public Duration run() {
        if (services.ownership().holdsAny()) {
            pollOnce();
        } else {
            last = Map.of();
        }
        return services.scheduler().jitter(poll.period());
    }

    private void pollOnce() {
        try {
            Map<Key, ?> before = last;
            Map<Key, ?> now = new HashMap<>(poll.state().call());
            last = now;
            var trigger = new Trigger(Trigger.Type.EXTERNAL, poll.name(), "");
            Stream.concat(before.keySet().stream(), now.keySet().stream())
                    .filter(key -> !Objects.deepEquals(before.get(key), now.get(key)))
                    .forEach(key -> queue.add(key, trigger, WorkQueue.Priority.URGENT, Duration.ZERO));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (Throwable e) {
            failureLog.warn("The poll '" + poll.name() + "' failed", e);
        }
    }
}
