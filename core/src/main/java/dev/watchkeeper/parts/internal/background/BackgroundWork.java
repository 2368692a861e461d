package dev.watchkeeper.parts.internal.background;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.SecretReads;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.SecretValues;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Predicate;

/** Long work that a controller's reconciles have started: at most one run for each object and name. */
public final class BackgroundWork<T extends HasMetadata> implements Part<T>, Part.Detached {
    private static final Duration WHILE_IT_RUNS = Duration.ofMinutes(1);
    private static final int MOST_RUNNING = 100;

    private static final class Job {
        final Snapshot<?> object;
        final String name;
        final FutureTask<?> task;
        final CompletableFuture<Boolean> ended = new CompletableFuture<>();

        /** Whether the run before this one failed. */
        final boolean retry;

        /** Whether a reconcile has been thrown its failure. */
        volatile boolean reported;

        /** Those of the reconcile that started it, and its own. A later reconcile reports its failure. */
        final SecretValues secrets;

        Job(Turn<?> turn, String name, Callable<?> work, boolean retry) {
            this.retry = retry;
            object = turn.owner;
            secrets = turn.attempt.secrets;
            this.name = name;
            task = new FutureTask<>(
                    () -> requireNonNull(work.call(), "the background work '" + name + "' returned null"));
        }
    }

    private final String controller;
    private final Scheduler scheduler;
    private final SecretReads secretReads;
    private final WorkQueue<Key, Trigger> queue;

    @GuardedBy("this")
    private final Map<Key, Map<String, Job>> jobs = new HashMap<>();

    @GuardedBy("this")
    private final Set<Job> waiting = new LinkedHashSet<>();

    @GuardedBy("this")
    private int running;

    private volatile boolean used;

    public BackgroundWork(
            String controller, Scheduler scheduler, SecretReads secretReads, WorkQueue<Key, Trigger> queue) {
        this.secretReads = secretReads;
        this.controller = controller;
        this.scheduler = scheduler;
        this.queue = queue;
    }

    /** Attached to a turn that has gone on without a result. */
    public record Unfinished(String name) {}

    /** Empty until the work has ended. A cleanup waits for it meanwhile. */
    public <V> Optional<V> run(Turn<T> turn, String name, Callable<V> work) throws Exception {
        turn.attempt.require();
        Optional<V> result = turn.isDryRun() ? Optional.empty() : resultOf(turn, name, work);
        if (result.isEmpty()) {
            turn.attachments.get(Unfinished.class, () -> new Unfinished(name));
            turn.postponeCleanup(WHILE_IT_RUNS, "the cleanup waits for its work '" + name + "'");
        }
        return result;
    }

    private boolean isStillCurrent(Turn<T> turn) {
        CacheSet<T> caches = turn.site.caches;
        Snapshot<T> now = caches.primaries().peek(turn.owner.key());
        now = now == null && turn.isCleanup() ? caches.unselected(turn.owner.key()) : now;
        return turn.attempt.claim.holds()
                && now != null
                && now.uid().equals(turn.owner.uid())
                && now.deletionTime().isPresent() == turn.owner.deletionTime().isPresent();
    }

    @SuppressWarnings("unchecked") // One name, one type: the user's promise.
    private <V> Optional<V> resultOf(Turn<T> turn, String name, Callable<V> work) throws Exception {
        Snapshot<T> object = turn.owner;
        Job job = findOrAdd(turn, name, work);
        // This is asked once the job can be found, so that a cancellation cannot slip past it.
        if (!isStillCurrent(turn)) {
            var unused = cancel(job);
        }
        startNext();
        // One that was cancelled keeps its place until it has really ended, and its end triggers again.
        if (!job.task.isDone() || job.task.isCancelled() || !job.object.uid().equals(object.uid())) {
            if (job.retry) {
                turn.attempt.awaitsRetry = true;
            }
            return Optional.empty();
        }
        turn.attempt.secrets.addAll(job.secrets);
        try {
            return Optional.of((V) job.task.get());
        } catch (ExecutionException e) {
            job.reported = true;
            throw e.getCause() instanceof Exception cause ? cause : e;
        }
    }

    private synchronized Job findOrAdd(Turn<T> turn, String name, Callable<?> work) {
        Snapshot<T> object = turn.owner;
        used = true;
        Map<String, Job> named = jobs.computeIfAbsent(object.key(), unused -> new HashMap<>());
        Job job = named.get(name);
        boolean sameObject = job != null && job.object.uid().equals(object.uid());
        if (job == null || job.reported || (!sameObject && job.ended.isDone())) {
            job = new Job(turn, name, work, sameObject);
            named.put(name, job);
            waiting.add(job);
        }
        return job;
    }

    private synchronized void startNext() {
        while (running < MOST_RUNNING && !waiting.isEmpty()) {
            Job job = waiting.iterator().next();
            waiting.remove(job);
            running++;
            scheduler.startWorker(controller + "-background", () -> {
                secretReads.run(job.secrets, job.task);
                finished(job);
            });
        }
    }

    private void finished(Job job) {
        synchronized (this) {
            running--;
            job.ended.complete(true);
            if (job.task.isCancelled()) {
                remove(job);
            }
            startNext();
            // Under the lock, so that nobody finds it idle in between.
            trigger(job);
        }
    }

    private void trigger(Job job) {
        queue.add(
                job.object.key(),
                new Trigger(Trigger.Type.EXTERNAL, job.name, ""),
                WorkQueue.Priority.URGENT,
                Duration.ZERO);
    }

    private synchronized void remove(Job job) {
        Map<String, Job> named = jobs.get(job.object.key());
        if (named != null && named.remove(job.name, job) && named.isEmpty()) {
            jobs.remove(job.object.key());
        }
    }

    /** Work that a cleanup has started outlasts the beginning of the deletion, and no other does. */
    @Override
    public boolean observe(Change.OfObject<T> change) {
        Snapshot<?> now = change.object();
        if (used && (change instanceof Change.Deleted || now.deletionTime().isPresent())) {
            synchronized (this) {
                for (Job job :
                        List.copyOf(jobs.getOrDefault(now.key(), Map.of()).values())) {
                    if (job.object.uid().equals(now.uid())
                            && (change instanceof Change.Deleted
                                    || job.object.deletionTime().isEmpty())) {
                        var unused = cancel(job);
                    }
                }
            }
        }
        return false;
    }

    @Override
    public synchronized CompletableFuture<?> cancel(Predicate<Key> keys) {
        List<Job> all = jobs.values().stream()
                .flatMap(named -> named.values().stream())
                .filter(job -> keys.test(job.object.key()))
                .toList();
        return CompletableFuture.allOf(all.stream().map(this::cancel).toArray(CompletableFuture<?>[]::new));
    }

    private synchronized CompletableFuture<?> cancel(Job job) {
        boolean neverStarted = waiting.remove(job);
        job.task.cancel(true);
        if (neverStarted || !job.task.isCancelled()) {
            job.ended.complete(true);
            remove(job);
        }
        return job.ended;
    }

    @Override
    public synchronized boolean isAtWorkOn(Predicate<Key> keys) {
        return running > 0
                && jobs.entrySet().stream()
                        .filter(each -> keys.test(each.getKey()))
                        .flatMap(each -> each.getValue().values().stream())
                        .anyMatch(job -> !job.ended.isDone());
    }
}
