package dev.watchkeeper.queue.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.TokenBucket;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class WorkQueueTest {
    private static final WorkQueue.Priority URGENT = WorkQueue.Priority.URGENT;
    private static final WorkQueue.Priority BACKGROUND = WorkQueue.Priority.BACKGROUND;
    private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(5), Duration.ofSeconds(1000));

    // Starts just below the point where nanoTime wraps.
    private final AtomicLong clock = new AtomicLong(Long.MAX_VALUE - 100);
    private final WorkQueue<Integer, String> queue = new WorkQueue<>(clock::get, BACKOFF, null, new ReentrantLock());

    private record Pending(long due, boolean urgent) {}

    @Property(tries = 300, seed = "5")
    void behavesAsAMapOfEarliestTimes(@ForAll long seed) {
        var random = new Random(seed);
        var real = new WorkQueue<Integer, String>(clock::get, BACKOFF, null, new ReentrantLock());
        Map<Integer, Pending> pending = new HashMap<>();
        Set<Integer> running = new HashSet<>();
        long now = 0;
        for (int step = 0; step < 200; step++) {
            int key = random.nextInt(6);
            switch (random.nextInt(5)) {
                case 0, 1 -> {
                    var add = new Pending(now + random.nextInt(2) * random.nextLong(50), random.nextBoolean());
                    real.add(key, "why", add.urgent() ? URGENT : BACKGROUND, Duration.ofNanos(add.due() - now));
                    pending.merge(
                            key, add, (a, b) -> new Pending(Math.min(a.due(), b.due()), a.urgent() || b.urgent()));
                }
                case 2 -> {
                    now += 10;
                    clock.addAndGet(10);
                }
                case 3 -> {
                    if (running.remove(key)) {
                        real.done(key);
                    }
                }
                default -> {
                    long time = now;
                    List<Integer> due = pending.keySet().stream()
                            .filter(each -> pending.get(each).due() <= time && !running.contains(each))
                            .toList();
                    List<Integer> urgent = due.stream()
                            .filter(each -> pending.get(each).urgent())
                            .toList();
                    assertThat(real.stats().urgent() + real.stats().background())
                            .isEqualTo(due.size());
                    WorkQueue.Item<Integer, String> item = real.poll();
                    assertThat(item == null).isEqualTo(due.isEmpty());
                    if (item != null) {
                        assertThat(item.key()).isIn(urgent.isEmpty() ? due : urgent);
                        assertThat(item.waited())
                                .isEqualTo(now - pending.remove(item.key()).due());
                        running.add(item.key());
                    }
                }
            }
        }
    }

    @Test
    void agedBackgroundWorkGetsEveryFifthTurn() {
        IntStream.range(0, 20).forEach(key -> queue.add(key, "why", key < 10 ? BACKGROUND : URGENT, Duration.ZERO));
        clock.addAndGet(WorkQueue.AGE);
        assertThat(Stream.generate(queue::poll).limit(10).map(WorkQueue.Item::key))
                .containsExactly(10, 11, 12, 13, 0, 14, 15, 16, 17, 1);
    }

    @Test
    void backoffDoublesPerKeyToItsCapAndStartsAfresh() {
        List<Duration> delays = Stream.generate(() -> queue.retry(1, "why", Duration.ZERO))
                .limit(2000)
                .toList();
        assertThat(delays)
                .startsWith(Duration.ofMillis(5), Duration.ofMillis(10), Duration.ofMillis(20))
                .endsWith(Duration.ofSeconds(1000));
        assertThat(queue.retry(2, "why", Duration.ofSeconds(3))).hasSeconds(3);
        queue.forget(1);
        assertThat(queue.retry(1, "why", Duration.ZERO)).hasMillis(5);
    }

    @Test
    void theBucketAllowsItsBurstAndThenItsRate() {
        var limited = new WorkQueue<Integer, String>(
                clock::get, BACKOFF, new TokenBucket(10, 3, clock::get), new ReentrantLock());
        IntStream.range(0, 20).forEach(key -> limited.add(key, "why", URGENT, Duration.ZERO));
        assertThat(Stream.generate(limited::poll).takeWhile(Objects::nonNull)).hasSize(3);
        clock.addAndGet(Duration.ofMillis(200).toNanos());
        assertThat(Stream.generate(limited::poll).takeWhile(Objects::nonNull)).hasSize(2);
    }
}
