package dev.watchkeeper.controller.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkersTest {
    private static final Key KEY = new Key("shop", "web");

    private static WorkQueue.Item<Key, Trigger> item(Key key, Trigger.Type reason, WorkQueue.Priority priority) {
        return new WorkQueue.Item<>(key, priority, List.of(new Trigger(reason, "", "")), 0);
    }

    @ParameterizedTest
    @CsvSource({"START, BACKGROUND, 0", "CHANGE, BACKGROUND, 1", "START, URGENT, 1"})
    void aParkedKeyRunsAgainOnlyIfAnotherRunDidNotHaveItsReasonAndPriority(
            Trigger.Type parkedFor, WorkQueue.Priority parkedAt, int more) throws InterruptedException {
        var queue = new WorkQueue<Key, Trigger>(
                () -> 0, new Backoff(Duration.ofMillis(5), Duration.ofSeconds(1)), null, new ReentrantLock());
        var runs = new LinkedBlockingQueue<Key>();
        var runnable = new AtomicBoolean();
        try (var scheduler = new ThreadScheduler()) {
            var workers = new Workers("test", queue, scheduler, item -> runs.add(item.key()), key -> runnable.get());
            workers.start(1);
            workers.park(item(KEY, parkedFor, parkedAt));
            queue.add(KEY, new Trigger(Trigger.Type.START, "", ""), WorkQueue.Priority.BACKGROUND, Duration.ZERO);
            assertThat(runs.take()).isEqualTo(KEY);

            runnable.set(true);
            List<Key> later = new ArrayList<>();
            // The second marker is unparked in a later round than any key that was parked before the first.
            for (Key marker : List.of(new Key("shop", "first"), new Key("shop", "second"))) {
                workers.park(item(marker, Trigger.Type.START, WorkQueue.Priority.BACKGROUND));
                while (!later.contains(marker)) {
                    later.add(runs.take());
                }
            }
            workers.stop();
            assertThat(later).filteredOn(KEY::equals).hasSize(more);
        }
    }
}
