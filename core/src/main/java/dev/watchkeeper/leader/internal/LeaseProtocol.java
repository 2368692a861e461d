package dev.watchkeeper.leader.internal;

import java.time.Duration;
import java.util.Map;

/** A way to get claims from Leases. Its methods are called by one thread at a time, and never wait for users' code. */
interface LeaseProtocol {
    /** Renews what we hold, and acquires what is free. */
    void turn();

    /** The pause between turns. */
    Duration period();

    /** The identity of the other process that held each shard at the last turn. On any thread. */
    Map<Integer, String> others();

    /** Tells the others that we hold nothing. All work has stopped by then. */
    void release();
}
