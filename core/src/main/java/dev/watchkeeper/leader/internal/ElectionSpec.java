package dev.watchkeeper.leader.internal;

import dev.watchkeeper.leader.Election;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Text;
import java.time.Duration;

/** The one implementation of {@link Election}. An empty namespace or identity stands for the default. */
public record ElectionSpec(
        String name,
        String namespace,
        String identity,
        Duration leaseDuration,
        Duration renewDeadline,
        Duration retryPeriod)
        implements Election {
    public ElectionSpec {
        if (!name.matches("[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")) {
            throw new IllegalArgumentException(
                    "an election's name takes up to 63 lower-case letters, digits, dots and dashes, not '"
                            + Text.line(name, 100) + "'");
        }
    }

    @Override
    public Election inNamespace(String chosen) {
        return new ElectionSpec(name, chosen, identity, leaseDuration, renewDeadline, retryPeriod);
    }

    @Override
    public Election withIdentity(String chosen) {
        return new ElectionSpec(name, namespace, chosen, leaseDuration, renewDeadline, retryPeriod);
    }

    @Override
    public Election withTiming(Duration lease, Duration renewWithin, Duration retryEvery) {
        if (lease.toNanosPart() != 0
                || lease.compareTo(renewWithin) <= 0
                || renewWithin.compareTo(Backoff.positive("the retry period", retryEvery)) <= 0) {
            throw new IllegalArgumentException(
                    "the lease (whole seconds) must outlast the renew deadline, and that the retry period; got " + lease
                            + ", " + renewWithin + " and " + retryEvery);
        }
        return new ElectionSpec(
                name, namespace, identity, Backoff.positive("the lease", lease), renewWithin, retryEvery);
    }

    public ElectionSpec renamed(String chosen) {
        return new ElectionSpec(chosen, namespace, identity, leaseDuration, renewDeadline, retryPeriod);
    }
}
