package dev.watchkeeper.runtime.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ThreadSchedulerTest {
    @Test
    void onlyWorkersBeyondTheLimitAreVirtualAndOneThatEndsGivesItsPlaceBack() {
        var leave = new CompletableFuture<Boolean>();
        try (var scheduler = new ThreadScheduler()) {
            assertThat(nextIsVirtual(scheduler)).isFalse();
            List<Scheduler.Task> crowd = Stream.generate(() -> scheduler.startWorker("crowd", leave::join))
                    .limit(ThreadScheduler.PLATFORM_WORKERS)
                    .toList();
            assertThat(nextIsVirtual(scheduler)).isEqualTo(Runtime.version().feature() >= 21);

            leave.complete(true);
            assertThat(crowd).allMatch(task -> task.await(Deadline.after(Clock.SYSTEM, Duration.ofMinutes(1))));
            assertThat(nextIsVirtual(scheduler)).isFalse();
        }
    }

    private static boolean nextIsVirtual(Scheduler scheduler) {
        var thread = new CompletableFuture<String>();
        scheduler
                .startWorker(
                        "next", () -> thread.complete(Thread.currentThread().toString()))
                .await(Deadline.after(Clock.SYSTEM, Duration.ofMinutes(1)));
        return thread.join().startsWith("Virtual");
    }
}
