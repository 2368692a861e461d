package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One poll of outside state, while this process has any keys. */
final class Poller implements Runnable {
    private static final Logger log = LoggerFactory.getLogger(Poller.class);

    private final Blueprint.Poll poll;
    private final ShardOwnership grants;
    private final BiConsumer<Key, Trigger> enqueue;
    private final ThrottledLog failureLog = new ThrottledLog(log, Clock.SYSTEM);
    private Map<Key, ?> last = Map.of();

    Poller(Blueprint.Poll poll, ShardOwnership grants, BiConsumer<Key, Trigger> enqueue) {
        this.poll = poll;
        this.grants = grants;
        this.enqueue = enqueue;
    }

    @Override
    public void run() {
        if (grants.held().isEmpty()) {
            last = Map.of();
            return;
        }
        try {
            Map<Key, ?> before = last;
            Map<Key, ?> now = new HashMap<>(poll.state().call());
            last = now;
            Stream.concat(before.keySet().stream(), now.keySet().stream())
                    .filter(key -> !Objects.deepEquals(before.get(key), now.get(key)))
                    .forEach(key -> enqueue.accept(key, new Trigger(Trigger.Type.EXTERNAL, poll.name(), "")));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (Exception e) {
            failureLog.warn("The poll '" + poll.name() + "' failed", e);
        }
    }
}
