package dev.watchkeeper.leader.internal;

import dev.watchkeeper.controller.internal.Grant;
import dev.watchkeeper.controller.internal.Grants;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.ApiServer;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.Threads;
import dev.watchkeeper.transport.internal.ThrottledLog;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What leader election and sharding share: a thread that takes a turn every retry period, and a term that lasts only
 * while renewals succeed. The term's deadline counts from before a renewal was sent, and others count from after they
 * saw it, so a holder stops before anyone else may start.
 */
public abstract sealed class Coordinator permits Elector, Sharder {
    static final Logger log = LoggerFactory.getLogger(Coordinator.class);

    /** An unbroken run of renewals. */
    final class Term implements BooleanSupplier {
        private long validUntil;
        private boolean over;

        Term(long sentAt) {
            validUntil = sentAt + election.renewDeadline().toNanos();
        }

        synchronized void renewed(long sentAt) {
            if (getAsBoolean()) {
                validUntil = sentAt + election.renewDeadline().toNanos();
            }
        }

        synchronized void end() {
            over = true;
        }

        @Override
        public synchronized boolean getAsBoolean() {
            over |= validUntil - System.nanoTime() <= 0;
            return !over;
        }
    }

    final ElectionSpec election;
    final Leases leases;
    final Grants grants;
    final Threads threads;
    private final ThrottledLog failureLog = new ThrottledLog(log);
    private final List<Thread> running = new CopyOnWriteArrayList<>();
    private volatile @Nullable String problem;

    Coordinator(ApiServer server, ElectionSpec election, Grants grants, Threads threads) {
        this.election = election;
        this.leases = new Leases(server, election);
        this.grants = grants;
        this.threads = threads;
    }

    /** Renews or acquires. */
    abstract void turn();

    /** Tells the others that we hold nothing. */
    abstract void release();

    abstract Duration period();

    public void start() {
        running.add(threads.repeat("lease", period(), () -> {
            try {
                turn();
                problem = null;
            } catch (ApiException e) {
                if (e.code() != 409 && !Thread.currentThread().isInterrupted()) {
                    problem = e.code() == 401 || e.code() == 403 || e.code() == 404 ? Text.of(e) : null;
                    failureLog.warn("The election " + election.name() + ": " + Text.of(e), null);
                }
            }
        }));
        // Writes check the deadline themselves; this interrupts the workers, also while a renewal hangs.
        running.add(threads.repeat("lease-deadline", Duration.ofMillis(100), this::revokeLapsed));
    }

    void revokeLapsed() {
        List<Grant> lapsed = grants.held().stream().filter(Grant::hasLapsed).toList();
        if (!lapsed.isEmpty()) {
            log.warn("Lost the lease of {}; its work stops until it is won again", election.name());
        }
        lapsed.forEach(Grant::end);
        lapsed.forEach(grants::revoke);
    }

    /** A refusal that only the user can mend. */
    public Optional<String> problem() {
        return Optional.ofNullable(problem);
    }

    public String name() {
        return election.name();
    }

    /** Stops renewing. Only if the work has {@code drained} is the Lease released; otherwise it is left to run out. */
    public void stop(boolean drained) {
        Threads.stop(running);
        List.copyOf(grants.held()).forEach(grants::revoke);
        try {
            if (drained && !running.isEmpty()) {
                release();
            }
        } catch (ApiException e) {
            log.warn("Cannot release the lease of {}, which will run out instead: {}", election.name(), Text.of(e));
        }
    }
}
