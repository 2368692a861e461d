package dev.watchkeeper.leader;

import dev.watchkeeper.transport.internal.Backoff;
import dev.watchkeeper.transport.internal.Text;
import java.time.Duration;

/** The Lease, or the family of Leases, by which replicas agree on who works. Immutable. */
public final class Election {
    private final String name;
    private final String namespace;
    private final String identity;
    private final Duration leaseDuration;
    private final Duration renewDeadline;
    private final Duration retryPeriod;

    private Election(
            String name,
            String namespace,
            String identity,
            Duration leaseDuration,
            Duration renewDeadline,
            Duration retryPeriod) {
        this.name = name;
        this.namespace = namespace;
        this.identity = identity;
        this.leaseDuration = leaseDuration;
        this.renewDeadline = renewDeadline;
        this.retryPeriod = retryPeriod;
    }

    /** In the Pod's or the context's namespace, with client-go's timing: 15 s, 10 s and 2 s. */
    public static Election named(String name) {
        if (!name.matches("[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")) {
            throw new IllegalArgumentException(
                    "an election's name takes up to 63 lower-case letters, digits, dots and dashes, not '"
                            + Text.line(name, 100) + "'");
        }
        return new Election(name, "", "", Duration.ofSeconds(15), Duration.ofSeconds(10), Duration.ofSeconds(2));
    }

    public Election inNamespace(String chosen) {
        return new Election(name, chosen, identity, leaseDuration, renewDeadline, retryPeriod);
    }

    /** Names this replica, which must be unique. By default the host's name and a random suffix. */
    public Election withIdentity(String chosen) {
        return new Election(name, namespace, chosen, leaseDuration, renewDeadline, retryPeriod);
    }

    /**
     * Changes the timing.
     *
     * @param lease how long others wait after the last renewal that they saw; whole seconds
     * @param renewWithin how long after starting its last successful renewal a holder stops; shorter than {@code lease}
     * @param retryEvery the time between renewals; shorter than {@code renewWithin}
     */
    public Election withTiming(Duration lease, Duration renewWithin, Duration retryEvery) {
        if (lease.toNanosPart() != 0
                || lease.compareTo(renewWithin) <= 0
                || renewWithin.compareTo(Backoff.positive("the retry period", retryEvery)) <= 0) {
            throw new IllegalArgumentException(
                    "the lease (whole seconds) must outlast the renew deadline, and that the retry period; got " + lease
                            + ", " + renewWithin + " and " + retryEvery);
        }
        return new Election(name, namespace, identity, Backoff.positive("the lease", lease), renewWithin, retryEvery);
    }

    public String name() {
        return name;
    }

    /** Empty for the default. */
    public String namespace() {
        return namespace;
    }

    /** Empty for the default. */
    public String identity() {
        return identity;
    }

    public Duration leaseDuration() {
        return leaseDuration;
    }

    public Duration renewDeadline() {
        return renewDeadline;
    }

    public Duration retryPeriod() {
        return retryPeriod;
    }
}
