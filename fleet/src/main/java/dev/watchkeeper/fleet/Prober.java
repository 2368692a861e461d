package dev.watchkeeper.fleet;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.cache.Key;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Runs each Workload's probe on a thread of its own, so that one that hangs delays no other. Thread-safe. */
final class Prober implements AutoCloseable {
    /** {@code subject} says what was probed, so that a result from before a change or a host's death is not used. */
    private record Run(List<Object> subject, CompletableFuture<String> reason) {}

    private final Map<Key, Run> runs = new ConcurrentHashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool(task -> {
        var thread = new Thread(task, "watchkeeper-fleet-probe");
        thread.setDaemon(true);
        return thread;
    });

    /** Takes the result of a probe that has ended. Otherwise one is under way, and {@code onEnd} runs when it ends. */
    Optional<String> poll(Key workload, List<Object> subject, Supplier<String> probe, Runnable onEnd) {
        Run run = runs.get(workload);
        if (run == null || !run.subject().equals(subject)) {
            CompletableFuture<String> reason = CompletableFuture.supplyAsync(probe, threads);
            runs.put(workload, new Run(subject, reason));
            var unused = reason.thenRun(onEnd);
            return Optional.empty();
        }
        return run.reason().isDone() && runs.remove(workload, run)
                ? Optional.of(run.reason().join())
                : Optional.empty();
    }

    void forget(Key workload) {
        runs.remove(workload);
    }

    @Override
    public void close() {
        threads.shutdownNow();
        try {
            threads.awaitTermination(5, SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
