package dev.watchkeeper.leader;

import dev.watchkeeper.leader.internal.ElectionSpec;
import java.time.Duration;

/** The Lease, or the family of Leases, by which replicas agree on who works. Immutable; not for users to implement. */
public interface Election {
    /** In the Pod's or the context's namespace, with client-go's timing: 15 s, 10 s and 2 s. */
    static Election named(String name) {
        return new ElectionSpec(name, "", "", Duration.ofSeconds(15), Duration.ofSeconds(10), Duration.ofSeconds(2));
    }

    /** Keeps the Leases in another namespace. */
    Election inNamespace(String namespace);

    /** Names this replica, which must be unique. By default the host's name and a random suffix. */
    Election withIdentity(String identity);

    /**
     * Changes the timing.
     *
     * @param lease how long others wait after the last renewal that they saw; whole seconds
     * @param renewWithin how long after starting its last successful renewal a holder stops; shorter than {@code lease}
     * @param retryEvery the time between renewals; shorter than {@code renewWithin}
     */
    Election withTiming(Duration lease, Duration renewWithin, Duration retryEvery);
}
