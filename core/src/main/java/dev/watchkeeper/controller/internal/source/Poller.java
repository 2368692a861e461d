package dev.watchkeeper.controller.internal.source;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** One poll of outside state, while this process has any keys. */
public final class Poller implements Scheduler.Step {

    private final ControllerSpec.Poll poll;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Troubles troubles;
    private Map<Key, ?> last = Map.of();

    public Poller(
            ControllerSpec.Poll poll, ControllerServices services, WorkQueue<Key, Trigger> queue, Troubles troubles) {
        this.poll = poll;
        this.services = services;
        this.queue = queue;
        this.troubles = troubles;
    }

    @Override
    public Duration run() {
        if (services.claims().holdsAny()) {
            pollOnce();
        } else {
            last = Map.of();
            troubles.clear(this);
        }
        return services.scheduler().jitter(poll.period());
    }

    private void pollOnce() {
        try {
            Map<Key, ?> before = last;
            Map<Key, ?> now = new HashMap<>(poll.state().call());
            last = now;
            troubles.clear(this);
            var trigger = new Trigger(Trigger.Type.EXTERNAL, poll.name(), "");
            Stream.concat(before.keySet().stream(), now.keySet().stream())
                    .filter(key -> !Objects.deepEquals(before.get(key), now.get(key)))
                    .forEach(key -> queue.add(key, trigger, WorkQueue.Priority.URGENT, Duration.ZERO));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (Throwable e) {
            troubles.failed(this, Trouble.Sort.POLL, "the poll '" + poll.name() + "'", e);
        }
    }
}
