package dev.watchkeeper.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Conditions;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** The fleet's decisions, free of the API server. */
final class Rules {
    /** What the heartbeat comes to. The names are the reasons in conditions and Events. */
    enum Pulse {
        HeartbeatCurrent(true, "the heartbeat is current"),
        HeldByBrake(true, "the heartbeat has expired, but so have most others; nobody is declared dead"),
        HeartbeatExpired(false, "the heartbeat has expired"),
        NoHeartbeat(false, "there is no heartbeat");

        final boolean alive;
        final String message;

        Pulse(boolean alive, String message) {
            this.alive = alive;
            this.message = message;
        }
    }

    /** {@code recheck} is when the verdict could change by itself. */
    record Verdict(Pulse pulse, @Nullable String expiredHeartbeat, Optional<Duration> recheck) {}

    private Rules() {}

    /** Reads the Host's status, and never its spec: a bypass has no say in whether a host is alive. */
    static Verdict judge(
            Key key,
            Host.@Nullable Status known,
            @Nullable Heartbeat heartbeat,
            Liveness liveness,
            FleetMonitor.Brake brake) {
        if (heartbeat == null) {
            return new Verdict(Pulse.NoHeartbeat, null, Optional.empty());
        }
        if (known == null || !heartbeat.stamp().equals(known.expiredHeartbeat())) {
            Optional<Duration> remaining = liveness.remaining(key, heartbeat);
            if (remaining.filter(Duration::isZero).isEmpty()) {
                return new Verdict(Pulse.HeartbeatCurrent, null, remaining);
            }
            if (liveness.brakes(key.namespace(), brake)) {
                return new Verdict(
                        Pulse.HeldByBrake, null, Optional.of(Duration.ofSeconds(Math.min(5, heartbeat.ttlSeconds()))));
            }
        }
        return new Verdict(Pulse.HeartbeatExpired, heartbeat.stamp(), Optional.empty());
    }

    static Host.Status status(Host host, Verdict verdict) {
        boolean alive = verdict.pulse().alive;
        boolean schedulable = verdict.pulse() == Pulse.HeartbeatCurrent && !host.bypassed();
        List<Condition> conditions = Conditions.set(
                host,
                host.getStatus() == null ? null : host.getStatus().conditions(),
                "Alive",
                alive,
                verdict.pulse().name(),
                verdict.pulse().message);
        conditions = Conditions.set(
                host,
                conditions,
                "Schedulable",
                schedulable,
                host.bypassed()
                        ? "Bypassed"
                        : schedulable ? "Alive" : alive ? verdict.pulse().name() : "Down",
                "");
        return new Host.Status(
                alive,
                schedulable,
                host.downs() + (!alive && (host.alive() || host.getStatus() == null) ? 1 : 0),
                verdict.expiredHeartbeat(),
                conditions);
    }

    /**
     * Why a placed workload cannot be up, if so. It compares counts, so even a host that has come back in between is
     * noticed.
     */
    static Optional<String> reasonToBeDown(Workload workload, @Nullable Host host) {
        Workload.Status report = workload.getStatus();
        if (host == null) {
            return Optional.of("NoSuchHost");
        }
        if (host.getStatus() != null && !host.alive()) {
            return Optional.of("HostDown");
        }
        boolean outdated = report == null
                || (report.reportedBy() == null
                        ? !report.running() && !report.healthy()
                        : !report.reportedBy().equals(workload.host())
                                || requireNonNullElse(report.hostDowns(), 0L) < host.downs());
        return outdated ? Optional.of("AwaitingReport") : Optional.empty();
    }

    static Optional<String> place(Collection<Host> hosts, ToIntFunction<String> load) {
        return hosts.stream()
                .filter(host -> host.schedulable() && !host.isMarkedForDeletion())
                .map(host -> host.getMetadata().getName())
                .min(Comparator.comparingInt(load).thenComparing(Comparator.naturalOrder()));
    }
}
