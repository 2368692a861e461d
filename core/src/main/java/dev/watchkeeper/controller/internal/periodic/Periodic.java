package dev.watchkeeper.controller.internal.periodic;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.client.internal.SecretReads;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs one controller's periodic jobs, spread evenly over their period. A job never runs twice at once. One that fails
 * or hangs is a {@link Trouble}. The jobs of one {@link Lane} take turns, and never delay those of another:
 *
 * <ul>
 *   <li>A few runs may be young at once. One that takes longer makes room for the next.
 *   <li>A run is interrupted at its deadline, or sooner if so many are slow that others must wait.
 *   <li>A job that was interrupted, or was slow to fail, shares a few threads with its like until it succeeds.
 * </ul>
 *
 * So the threads follow what hangs, up to a limit, and never the number of jobs. Thread-safe.
 */
public final class Periodic {
    /** In one lane. Those that ignore their interrupt count too. */
    private static final int MOST_THREADS = 256;

    private static final int MOST_AT_ONCE = 64;
    private static final int MOST_RETRIES_AT_ONCE = 8;
    private static final long NEVER = Long.MAX_VALUE / 4;
    private static final long YOUNG = Duration.ofMillis(100).toNanos();
    private static final long SLOW = Duration.ofSeconds(2).toNanos();
    private static final long LEAST_PATIENCE = Duration.ofSeconds(10).toNanos();
    private static final long MOST_PATIENCE = Duration.ofMinutes(2).toNanos();
    private static final Duration LEAST_DEADLINE = Duration.ofMinutes(1);

    /** Multiples of this, taken modulo 1, lie evenly however many there are. */
    private static final double GOLDEN_RATIO = 0.6180339887498949;

    private static final Comparator<Job> BY_TIME =
            Comparator.<Job>comparingLong(job -> job.due).thenComparingLong(job -> job.number);

    /** What a job does. */
    public interface Work {
        void run() throws Exception;
    }

    /** It is in exactly one of its lane's three sets, until it is cancelled. */
    public final class Job {
        private final long number = jobs++;
        private final Lane lane;
        private final Trouble.Sort sort;
        private final String subject;
        private final long period;
        private final Work work;
        private final long phase;
        private volatile long deadline;
        private long due;
        private long startedAt;

        /** How many runs in a row were interrupted, or slow to fail. */
        private int misses;

        private @Nullable Thread thread;
        private boolean interrupted;
        private boolean cancelled;

        private Job(Lane lane, Trouble.Sort sort, String subject, Duration period, Work work) {
            this.lane = lane;
            this.sort = sort;
            this.subject = subject;
            this.period = period.toNanos();
            this.work = work;
            deadline = Backoff.longer(period, LEAST_DEADLINE).toNanos();
            double place = (placed.merge(period, 1L, Long::sum) - 1) * GOLDEN_RATIO % 1;
            phase = now() + (long) (this.period * (1 - place));
            due = phase;
        }

        /** For work that may rightly take longer than its period and a minute. */
        public Job allowing(Duration time) {
            deadline = Math.max(deadline, time.toNanos());
            return this;
        }

        /** Asks for a run that begins after this call. The periodic ones stay where they are. */
        public void runWithin(Duration time) {
            locked(() -> advance(now() + time.toNanos()));
        }

        private void advance(long at) {
            if (at < due) {
                boolean idle = lane.waiting.remove(this);
                due = idle || lane.running.contains(this) ? at : due;
                if (idle) {
                    lane.waiting.add(this);
                }
            }
        }

        /** False from a failure or a long silence until the next success. */
        public boolean isHealthy() {
            return troubles.find(this) == null;
        }

        public void cancel() {
            locked(() -> {
                cancelled = true;
                lane.waiting.remove(this);
                lane.retrying.remove(this);
                interrupt();
                troubles.clear(this);
            });
        }

        private void interrupt() {
            if (thread != null) {
                interrupted = true;
                thread.interrupt();
            }
        }
    }

    /** The jobs of one declaration, such as a poll, of which there may be as many as there are objects. */
    public final class Lane {
        private final NavigableSet<Job> waiting = new TreeSet<>(BY_TIME);

        /** The newest goes first, so a job that has failed once does not wait for a crowd that hangs. */
        private final NavigableSet<Job> retrying =
                new TreeSet<>(Comparator.<Job>comparingInt(job -> job.misses).thenComparing(BY_TIME.reversed()));

        /** The oldest first. */
        private final Set<Job> running = new LinkedHashSet<>();

        private Lane() {}

        /** The first run comes within one period. {@code sort} and {@code subject} are those of its trouble. */
        public Job every(Duration period, Trouble.Sort sort, String subject, Work work) {
            lock.lock();
            try {
                if (jobs == 0) {
                    scheduler.startWorker(name + "-timer", Periodic.this::dispatch);
                }
                var job = new Job(this, sort, subject, period, work);
                waiting.add(job);
                lanes.add(this);
                changed.signal();
                return job;
            } finally {
                lock.unlock();
            }
        }

        /** Returns the nanoseconds until it should look again. */
        private long startWhatIsDue() {
            running.forEach(Periodic.this::watchOver);
            while (untilFirst() <= 0 && (waiting.first().misses > 0 || makeRoom())) {
                Job job = requireNonNull(waiting.pollFirst());
                if (job.misses > 0) {
                    retrying.add(job);
                } else {
                    start(job);
                }
            }
            while (!retrying.isEmpty()
                    && running.size() < MOST_THREADS / 2
                    && active(true).count() < MOST_RETRIES_AT_ONCE) {
                start(requireNonNull(retrying.pollFirst()));
            }
            long untilNext = untilFirst();
            return untilNext <= 0 ? YOUNG / 4 : running.isEmpty() ? untilNext : Math.min(untilNext, SLOW);
        }

        private long untilFirst() {
            return waiting.isEmpty() ? NEVER : waiting.first().due - now();
        }

        private boolean makeRoom() {
            long now = now();
            if (active(false).count() >= MOST_AT_ONCE) {
                active(false)
                        .findFirst()
                        .filter(oldest -> now - oldest.startedAt > SLOW)
                        .ifPresent(Job::interrupt);
            }
            return running.size() < MOST_THREADS
                    && active(false).count() < MOST_AT_ONCE
                    && active(false).filter(job -> now - job.startedAt < YOUNG).count() < mostYoung;
        }

        private Stream<Job> active(boolean retries) {
            return running.stream().filter(job -> !job.interrupted && (job.misses > 0) == retries);
        }

        private boolean isIdle() {
            return running.isEmpty() && retrying.isEmpty() && untilFirst() > 0;
        }
    }

    private final String name;
    private final int mostYoung;
    private final Scheduler scheduler;
    private final SecretReads secretReads;
    private final Troubles troubles;
    private final long origin;

    /** It guards what follows, and the jobs' fields. */
    private final Lock lock;

    private final Condition changed;
    /** Those that have a job. */
    private final Set<Lane> lanes = new LinkedHashSet<>();

    private final Map<Duration, Long> placed = new HashMap<>();
    private long jobs;
    private boolean closed;

    public Periodic(String name, int mostYoung, Scheduler scheduler, SecretReads secretReads, Troubles troubles) {
        this.secretReads = secretReads;
        this.name = name;
        this.mostYoung = mostYoung;
        this.scheduler = scheduler;
        this.troubles = troubles;
        origin = scheduler.clock().nanos();
        lock = scheduler.clock().newLock();
        changed = lock.newCondition();
    }

    public Lane newLane() {
        return new Lane();
    }

    /** A job in a lane of its own. */
    public Job every(Duration period, Trouble.Sort sort, String subject, Work work) {
        return newLane().every(period, sort, subject, work);
    }

    private void dispatch() {
        lock.lock();
        try {
            while (!closed) {
                long untilNext = NEVER;
                for (Lane lane : lanes) {
                    untilNext = Math.min(untilNext, lane.startWhatIsDue());
                }
                lanes.removeIf(lane -> lane.waiting.isEmpty() && lane.isIdle());
                changed.awaitNanos(untilNext);
            }
        } catch (InterruptedException shutDown) {
            closed = true;
        } finally {
            lock.unlock();
        }
    }

    private void watchOver(Job job) {
        long age = now() - job.startedAt;
        if (age > job.deadline && !job.interrupted) {
            job.interrupt();
        }
        if (age > Math.max(LEAST_PATIENCE, Math.min(job.period, MOST_PATIENCE)) && !job.cancelled && job.isHealthy()) {
            troubles.failed(job, job.sort, job.subject, new TimeoutException("it has not answered in time"));
        }
    }

    private void start(Job job) {
        job.startedAt = now();
        job.due = Long.MAX_VALUE;
        job.lane.running.add(job);
        scheduler.startWorker(
                name + "-periodic",
                () -> secretReads.run(new SecretValues(job.subject), () -> {
                    locked(() -> job.thread = job.cancelled || closed ? null : Thread.currentThread());
                    Throwable failure = job.thread == null ? null : failureOf(job.work);
                    locked(() -> ended(job, failure));
                }));
    }

    private static @Nullable Throwable failureOf(Work work) {
        try {
            work.run();
            return null;
        } catch (Throwable e) {
            return e;
        }
    }

    private void ended(Job job, @Nullable Throwable failure) {
        job.lane.running.remove(job);
        job.thread = null;
        if (job.cancelled || closed) {
            return;
        }
        long now = now();
        if (failure == null) {
            troubles.clear(job);
        } else {
            troubles.failed(
                    job,
                    job.sort,
                    job.subject,
                    job.interrupted ? new TimeoutException("it has not answered in time") : failure);
        }
        job.misses = failure != null && now - job.startedAt > YOUNG ? job.misses + 1 : 0;
        job.interrupted = false;
        job.due = Math.min(job.due, now + job.period - Math.floorMod(now - job.phase, job.period));
        job.lane.waiting.add(job);
    }

    /** Whether nothing is due or running. */
    public boolean isIdle() {
        lock.lock();
        try {
            return lanes.stream().allMatch(Lane::isIdle);
        } finally {
            lock.unlock();
        }
    }

    /** Makes every job due. */
    public void hurry() {
        locked(() ->
                lanes.stream().flatMap(lane -> lane.waiting.stream()).toList().forEach(job -> job.advance(now())));
    }

    /** Starts no more runs, and interrupts those under way. */
    public void close() {
        locked(() -> {
            closed = true;
            lanes.forEach(lane -> lane.running.forEach(Job::interrupt));
        });
    }

    private long now() {
        return scheduler.clock().nanos() - origin;
    }

    private void locked(Runnable change) {
        lock.lock();
        try {
            change.run();
            changed.signal();
        } finally {
            lock.unlock();
        }
    }
}
