package dev.watchkeeper.informer.internal.delivery;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Indexed;
import dev.watchkeeper.cache.internal.IndexedStore;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.cache.internal.Samples;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.ManualScheduler;
import dev.watchkeeper.runtime.internal.Permit;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jetbrains.lincheck.Lincheck;
import org.junit.jupiter.api.Test;

/** Lincheck runs each of these under many schedules, switching threads at every shared access. */
class InterleavingsTest {
    private static final int SCHEDULES = Integer.getInteger("schedules", 40);
    private static final Key KEY = new Key("ns", "a");

    private final Samples samples = new Samples();

    private static void together(Runnable... actions) {
        var finished = new CountDownLatch(actions.length);
        Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
        for (Runnable action : actions) {
            new Thread(() -> {
                        try {
                            action.run();
                        } catch (RuntimeException | AssertionError e) {
                            failures.add(e);
                        }
                        finished.countDown();
                    })
                    .start();
        }
        try {
            finished.await();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
        check(failures.isEmpty(), failures.toString());
    }

    private static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }

    @Test
    void theQueueNeverRunsAKeyTwiceAtOnceAndLosesNoAdd() {
        Lincheck.runConcurrentTest(SCHEDULES, () -> {
            var queue = new WorkQueue<String, String>(
                    () -> 0, new Backoff(Duration.ofMillis(1), Duration.ofSeconds(1)), null, new ReentrantLock());
            var running = new AtomicInteger();
            var overlapped = new AtomicBoolean();
            Queue<String> served = new ConcurrentLinkedQueue<>();
            Function<String, Runnable> addThenWork = reason -> () -> {
                queue.add("key", reason, WorkQueue.Priority.URGENT, Duration.ZERO);
                try {
                    for (var item = queue.take(); item != null; item = queue.take()) {
                        overlapped.compareAndSet(false, running.incrementAndGet() > 1);
                        served.addAll(item.reasons());
                        running.decrementAndGet();
                        queue.done(item.key());
                        // A lost add or wake-up leaves both workers waiting, which Lincheck reports.
                        if (served.size() == 2) {
                            queue.close();
                        }
                    }
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            };
            together(addThenWork.apply("first"), addThenWork.apply("second"));
            check(!overlapped.get() && served.size() == 2, "a key ran twice at once");
        });
    }

    @Test
    void aWriterAlwaysReadsItsWriteAlsoThroughAnIndexWhileTheWatchCatchesUp() {
        Packed<ConfigMap> old = samples.of("a", "u", 2);
        Packed<ConfigMap> written = samples.of("a", "u", 3);
        Packed<ConfigMap> echo = samples.of("a", "u", 3);
        Lincheck.runConcurrentTest(SCHEDULES, () -> {
            var cache = new Indexed(object -> List.of(object.resourceVersion()));
            var read = new AtomicBoolean();
            together(
                    () -> {
                        cache.store.put(old);
                        cache.index.refresh();
                        cache.store.put(echo);
                    },
                    () -> {
                        cache.store.written(written, true);
                        read.set(cache.store.get(KEY).resourceVersion().equals("3")
                                && cache.index.list("3").size() == 1
                                && cache.index.list("2").isEmpty());
                    });
            check(read.get(), "the writer read an older state");
            check(
                    cache.store.get(KEY).equals(echo) && cache.index.list("3").equals(List.of(echo)),
                    "the overlay outlived the echo");
        });
    }

    @Test
    void aHandlerThatJoinsMidStreamSeesEachStateOnceAndInOrder() {
        Packed<ConfigMap> first = samples.of("a", "u", 1);
        Packed<ConfigMap> second = samples.of("a", "u", 2);
        Lincheck.runConcurrentTest(SCHEDULES, () -> {
            var scheduler = new ManualScheduler();
            var dispatcher = new Dispatcher<ConfigMap>(
                    "test", scheduler, ProgressLog.none(), false, new Undecodables(scheduler), refusal -> {});
            var store = new IndexedStore<ConfigMap>(scheduler, key -> {});
            Dispatcher<ConfigMap>.Input input = dispatcher.add("", store);
            input.publish(true, out -> store.put(first));
            StringBuilder heard = new StringBuilder();
            together(
                    () -> {
                        input.publish(false, out -> {
                            store.put(second);
                            out.accept(new Change.Updated<>(first, second, false, false), "2");
                        });
                        scheduler.runNext();
                    },
                    () -> {
                        dispatcher.subscribe(
                                DeliverySpec.COALESCED,
                                change -> heard.append(change instanceof Change.Added ? "A" : "U")
                                        .append(((Change.OfObject<?>) change)
                                                .object()
                                                .resourceVersion()),
                                Backlog.Merging.ALL,
                                Permit.ALWAYS);
                        scheduler.runNext();
                    });
            scheduler.runNext();
            check(Set.of("A1U2", "A2").contains(heard.toString()), heard.toString());
        });
    }
}
