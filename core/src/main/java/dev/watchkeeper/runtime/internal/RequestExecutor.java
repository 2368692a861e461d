package dev.watchkeeper.runtime.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Runs an HTTP server's requests on a bounded number of threads, each for a bounded time. The JDK's server reads and
 * writes on those threads, and an interrupt closes the connection. When requests are waiting, those that are merely
 * slow to send or to read give way, and the newest goes first, so a probe gets through a crowd of silent clients.
 */
public final class RequestExecutor implements Executor {
    private static final int MOST_WAITING = 1024;
    private static final Duration CHECK = Duration.ofMillis(50);

    /** For a client to send its request, or the next piece of a large one, and again to read the answer. */
    private static final Duration TRANSFER_TIME = Duration.ofSeconds(10);

    private static final Duration WHOLE_TRANSFER_TIME = Duration.ofMinutes(1);

    private static final Duration WORK_TIME = Duration.ofSeconds(40);

    /** What a request is doing, when it began to, and when it last got on. */
    private record Phase(boolean working, long began, long since) {
        Phase(boolean working, long now) {
            this(working, now, now);
        }
    }

    private final int threads;
    private final Duration patienceWhenBusy;
    private final Scheduler scheduler;
    private final Clock clock;
    private volatile @Nullable Thread dispatcher;

    @GuardedBy("this")
    private final Deque<Runnable> waiting = new ArrayDeque<>();

    @GuardedBy("this")
    private final Map<Thread, Phase> running = new LinkedHashMap<>();

    @GuardedBy("this")
    private int started;

    @GuardedBy("this")
    private boolean checking;

    public RequestExecutor(int threads, Duration patienceWhenBusy, Scheduler scheduler) {
        this.threads = threads;
        this.patienceWhenBusy = patienceWhenBusy;
        this.scheduler = scheduler;
        clock = scheduler.clock();
    }

    /**
     * Call it before making a server. The JDK's sends an answer's head and body apart, so with Nagle's algorithm each
     * answer waits 40 ms for an acknowledgement. The only switch is this property, which it reads once for the whole
     * JVM.
     */
    public static void disableNagle() {
        System.getProperties().putIfAbsent("sun.net.httpserver.nodelay", "true");
    }

    /** The server closes the connection of a request that is rejected. */
    @Override
    public synchronized void execute(Runnable request) {
        dispatcher = Thread.currentThread();
        if (waiting.size() >= MOST_WAITING) {
            throw new RejectedExecutionException("too many requests are waiting");
        }
        waiting.addFirst(request);
        if (started < threads) {
            started++;
            scheduler.execute(this::serve);
        }
        checkSoon();
    }

    /**
     * The JDK's server has one thread that accepts connections, which an Error ends. Its port cannot be bound again.
     */
    public Optional<String> problem() {
        return Optional.ofNullable(dispatcher)
                .filter(thread -> !thread.isAlive())
                .map(thread -> "the thread that accepts its connections has died");
    }

    private void serve() {
        for (Runnable request = next(); request != null; request = next()) {
            try {
                request.run();
            } catch (RuntimeException | Error e) {
                LoggerFactory.getLogger(RequestExecutor.class).warn("A request failed", e);
            }
        }
    }

    private synchronized @Nullable Runnable next() {
        running.remove(Thread.currentThread());
        Thread.interrupted();
        Runnable request = waiting.pollFirst();
        if (request == null) {
            started--;
        } else {
            running.put(Thread.currentThread(), new Phase(false, clock.nanos()));
        }
        return request;
    }

    /** Runs a request's own work, on its thread, during which it does not give way to others. */
    public <V> V work(Supplier<V> work) {
        enter(true);
        try {
            return work.get();
        } finally {
            enter(false);
        }
    }

    /**
     * Notes that a piece of the calling thread's request has arrived, so that a large body is not taken for a silent
     * client.
     */
    public synchronized void progressed() {
        running.computeIfPresent(
                Thread.currentThread(), (thread, phase) -> new Phase(phase.working(), phase.began(), clock.nanos()));
    }

    private synchronized void enter(boolean working) {
        running.put(Thread.currentThread(), new Phase(working, clock.nanos()));
    }

    @GuardedBy("this")
    private void checkSoon() {
        if (!checking && started > 0) {
            checking = true;
            var unused = scheduler.schedule(CHECK, this::interruptSlowOnes);
        }
    }

    private synchronized void interruptSlowOnes() {
        int wanted = waiting.size();
        for (Map.Entry<Thread, Phase> request : running.entrySet()) {
            Phase phase = request.getValue();
            Duration limit = phase.working() ? WORK_TIME : wanted > 0 ? patienceWhenBusy : TRANSFER_TIME;
            if (clock.since(phase.since()).compareTo(limit) > 0
                    || clock.since(phase.began()).compareTo(WHOLE_TRANSFER_TIME) > 0) {
                request.getKey().interrupt();
                wanted--;
            }
        }
        checking = false;
        checkSoon();
    }
}
