package dev.watchkeeper.leader.internal;

import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Claims;
import java.time.Duration;
import java.util.Map;

/** A way to get claims from Leases. Its methods are called by one thread at a time, and never wait for users' code. */
public interface LeaseProtocol {
    /** Makes the protocol of one process. */
    interface Factory {
        LeaseProtocol of(LeaseStore leases, ElectionSpec election, String identity, Claims claims, Scheduler scheduler);
    }

    /** Renews what we hold, and acquires what is free. */
    void turn();

    /** The pause between turns. */
    Duration period();

    /** The identity of the other process that held each shard at the last turn. On any thread. */
    Map<Integer, String> others();

    /** Tells the others that we hold nothing. All work has stopped by then. */
    void release();
}
