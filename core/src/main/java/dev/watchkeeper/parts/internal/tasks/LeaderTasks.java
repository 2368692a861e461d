package dev.watchkeeper.parts.internal.tasks;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.manager.internal.ManagerPart;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Users' tasks that run only while this process leads. They start in order, and close in reverse order for as long as
 * the lease holds. Once it has lapsed, none waits for another. No task ever runs twice at once.
 */
public final class LeaderTasks implements ManagerPart, Claims.Listener {
    private static final Logger log = LoggerFactory.getLogger(LeaderTasks.class);

    /** After a lapse, tasks that close promptly still do so in order. */
    private static final Duration ORDERLY = Duration.ofMillis(100);

    /** Outside a shutdown, which has its own deadline: a task that does not close holds up the next leader. */
    private static final Duration LONGEST_CLOSE = Duration.ofSeconds(10);

    private static final Duration LEAST_CLOSE = Duration.ofSeconds(1);

    private final Scheduler scheduler;
    private final Consumer<RuntimeException> onFailure;

    @GuardedBy("this")
    private final List<Callable<? extends AutoCloseable>> tasks = new ArrayList<>();

    /** The latest run of each task that has had one, in the same order. */
    @GuardedBy("this")
    private final List<Run> runs = new ArrayList<>();

    @GuardedBy("this")
    private @Nullable ShardClaim term;

    @GuardedBy("this")
    private boolean closed;

    public LeaderTasks(Scheduler scheduler, Consumer<RuntimeException> onFailure) {
        this.scheduler = scheduler;
        this.onFailure = onFailure;
    }

    /** If the process leads already, the task starts on the caller's thread. */
    public void add(Callable<? extends AutoCloseable> task) {
        Run run;
        synchronized (this) {
            tasks.add(task);
            if (term == null) {
                return;
            }
            run = new Run(task, term, CompletableFuture.completedFuture(true));
            runs.add(run);
        }
        run.start();
    }

    @Override
    public synchronized void acquired(ShardClaim claim) {
        if (!claim.leads() || closed) {
            return;
        }
        term = claim;
        List<Run> earlier = List.copyOf(runs);
        runs.clear();
        for (int i = 0; i < tasks.size(); i++) {
            runs.add(new Run(
                    tasks.get(i),
                    claim,
                    i < earlier.size() ? earlier.get(i).ended : CompletableFuture.completedFuture(true)));
        }
        List<Run> starting = List.copyOf(runs);
        scheduler.execute(() -> starting.forEach(Run::startAfterPredecessor));
    }

    @Override
    public synchronized CompletableFuture<?> lost(ShardClaim claim) {
        return claim.equals(term) ? endTerm() : CompletableFuture.completedFuture(true);
    }

    /** Closes every task for good. */
    @Override
    public boolean drain(Deadline deadline) {
        Future<?> tasks = endForGood();
        if (Deadline.after(scheduler.clock(), Backoff.longer(deadline.remaining(), LEAST_CLOSE))
                .await(tasks)) {
            return true;
        }
        interruptAll();
        return Deadline.after(scheduler.clock(), ThreadScheduler.INTERRUPT_GRACE)
                .await(tasks);
    }

    private synchronized CompletableFuture<?> endForGood() {
        closed = true;
        return endTerm();
    }

    /** For a shutdown that has run out of patience. */
    private void interruptAll() {
        List<Run> all;
        synchronized (this) {
            all = List.copyOf(runs);
        }
        stopAll(all);
        all.forEach(Run::interrupt);
    }

    private void stopAll(Collection<Run> all) {
        for (Run run : all) {
            var unused = run.stop();
        }
    }

    @GuardedBy("this")
    private CompletableFuture<?> endTerm() {
        List<Run> lastFirst = new ArrayList<>(runs);
        Collections.reverse(lastFirst);
        CompletableFuture<?> ended = CompletableFuture.completedFuture(true);
        for (Run run : lastFirst) {
            ended = ended.thenCompose(unused -> run.stop());
        }
        if (term != null) {
            stopAllOnLapse(term, lastFirst, ended);
            interruptIfSlow(lastFirst, ended);
        }
        term = null;
        return ended;
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    private void interruptIfSlow(List<Run> stopping, Future<?> ended) {
        var unused = scheduler.schedule(LONGEST_CLOSE, () -> {
            if (!ended.isDone() && !isClosed()) {
                log.warn("A leader's task has not closed within {} s, and is interrupted", LONGEST_CLOSE.toSeconds());
                stopAll(stopping);
                stopping.forEach(Run::interrupt);
            }
        });
    }

    private void stopAllOnLapse(ShardClaim claim, List<Run> stopping, Future<?> ended) {
        var unused = scheduler.schedule(ORDERLY, () -> {
            if (!claim.lease().holds()) {
                stopAll(stopping);
            } else if (!ended.isDone()) {
                stopAllOnLapse(claim, stopping, ended);
            }
        });
    }

    /** One task in one term. */
    private final class Run {
        private final Callable<? extends AutoCloseable> task;
        private final ShardClaim claim;
        private final CompletableFuture<?> predecessor;
        private final CompletableFuture<Boolean> done = new CompletableFuture<>();

        /** This run and every earlier one of its task are over. */
        private final CompletableFuture<?> ended;

        /** The thread that is in the user's start or close. */
        @GuardedBy("this")
        private @Nullable Thread busy;

        @GuardedBy("this")
        private @Nullable AutoCloseable running;

        @GuardedBy("this")
        private boolean stopped;

        @GuardedBy("this")
        private boolean interrupted;

        Run(Callable<? extends AutoCloseable> task, ShardClaim claim, CompletableFuture<?> predecessor) {
            this.task = task;
            this.claim = claim;
            this.predecessor = predecessor;
            ended = CompletableFuture.allOf(predecessor, done);
        }

        void startAfterPredecessor() {
            if (predecessor.isDone()) {
                start();
            } else {
                var unused = predecessor.thenRunAsync(this::start, scheduler::execute);
            }
        }

        void start() {
            synchronized (this) {
                if (stopped || !claim.holds()) {
                    return;
                }
                busy = Thread.currentThread();
            }
            AutoCloseable started = null;
            try {
                started = task.call();
            } catch (Throwable e) {
                if (!isStopped()) {
                    onFailure.accept(
                            e instanceof RuntimeException unchecked
                                    ? unchecked
                                    : new IllegalStateException(Text.of(e), e));
                }
            }
            synchronized (this) {
                busy = null;
                running = started;
                if (!stopped) {
                    return;
                }
            }
            // The interrupt was meant for the start alone.
            Thread.interrupted();
            closeOnAThread(started);
        }

        private synchronized boolean isStopped() {
            return stopped;
        }

        CompletableFuture<Boolean> stop() {
            AutoCloseable started;
            synchronized (this) {
                boolean again = stopped;
                stopped = true;
                if (!again && busy != null) {
                    busy.interrupt();
                }
                if (again || busy != null) {
                    return ended.thenApply(unused -> true);
                }
                started = running;
            }
            closeOnAThread(started);
            return ended.thenApply(unused -> true);
        }

        private void closeOnAThread(@Nullable AutoCloseable started) {
            if (started == null) {
                done.complete(true);
                return;
            }
            scheduler.execute(() -> {
                setBusy(Thread.currentThread());
                try {
                    started.close();
                } catch (Throwable e) {
                    log.warn(
                            "A leader's task did not stop cleanly",
                            SecretValues.current().hideIn(e));
                } finally {
                    setBusy(null);
                    done.complete(true);
                }
            });
        }

        private synchronized void setBusy(@Nullable Thread thread) {
            busy = thread;
            if (interrupted) {
                interrupt();
            }
        }

        synchronized void interrupt() {
            interrupted = true;
            if (busy != null) {
                busy.interrupt();
            }
        }
    }
}
