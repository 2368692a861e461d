package dev.watchkeeper.parts.internal.findings;

import dev.watchkeeper.client.internal.write.Fights;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.diagnostics.internal.ClusterHealth;
import dev.watchkeeper.diagnostics.internal.RequestMeters;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.leader.internal.Standing;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Cluster;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Turns one look at the runtime into findings. A condition counts once it has lasted for {@code patience}. */
final class Diagnosis {
    private static final int MOST_OF_A_SORT = 5;
    private static final int STACK_FRAMES = 25;

    private final Duration patience;
    private final Clock clock;
    private final List<Finding> findings = new ArrayList<>();

    Diagnosis(Duration patience, Clock clock) {
        this.clock = clock;
        this.patience = patience;
    }

    List<Finding> findings() {
        return findings.stream().sorted(Comparator.comparing(Finding::severity)).toList();
    }

    void traffic(RequestMeters.Totals from, RequestMeters.Totals to, ClusterHealth health) {
        Cluster cluster = health.cluster;
        String server = health.services.qualified("API server");
        long requests = to.requests() - from.requests();
        long rejected = to.rejected() - from.rejected();
        double throttled = (to.throttledNanos() - from.throttledNanos()) / 1e9;
        double latency = (to.requestNanos() - from.requestNanos()) / 1e9 / Math.max(1, requests);
        String window = " in the last " + patience.toSeconds() + " s";
        if (throttled > patience.toSeconds() * 0.5) {
            warn(
                    "client-throttling",
                    health.services.qualified("API client"),
                    text(
                            "%d requests%s waited %.1f s in all for the client's own limit of %s a second",
                            requests,
                            window,
                            throttled,
                            BigDecimal.valueOf(cluster.requestsPerSecond())
                                    .stripTrailingZeros()
                                    .toPlainString()),
                    "Read from the cache instead of fetching, or raise or remove Cluster.withRateLimit; the server protects itself.");
        }
        if (rejected >= 5 && rejected * 20 > requests) {
            warn(
                    "server-throttling",
                    server,
                    rejected + " of " + requests + " requests" + window + " were turned away with 429",
                    "Make fewer requests, or give this service account's FlowSchema a larger share.");
        }
        if (requests >= 3 && latency > 1) {
            warn(
                    "server-latency",
                    server,
                    text("%d requests%s took %.1f s each on average", requests, window, latency),
                    "Look at the API server's and etcd's latency, at admission webhooks, and at the network; more workers only hide it.");
        }
        to.unserved().forEach((kind, count) -> {
            long lookups = count - from.unserved().getOrDefault(kind, 0L);
            if (lookups >= 10) {
                warn(
                        "unserved-kind",
                        health.services.qualified(kind),
                        lookups + " lookups" + window + " asked for a kind that the server does not serve",
                        "Move to a version that is served, or install the CRD; watch it as optional() if it may be absent.");
            }
        });
    }

    void controller(Activity activity) {
        ControllerView<?> controller = activity.controller;
        saturation(controller, activity.last((int) patience.toSeconds()));
        controller.running().stream()
                .filter(run -> run.elapsed().compareTo(patience) > 0)
                .limit(MOST_OF_A_SORT)
                .forEach(
                        run -> fail(
                                "stuck-reconcile",
                                controller.name() + " " + run.key(),
                                "one reconcile has run for " + run.elapsed().toSeconds() + " s"
                                        + Arrays.stream(run.thread().getStackTrace())
                                                .limit(STACK_FRAMES)
                                                .map(frame -> "\n  at " + frame)
                                                .collect(Collectors.joining()),
                                "Give that call a timeout, or return Result.againAfter instead of waiting; ControllerBuilder.timeout interrupts it."));
        activity.streaks().entrySet().stream()
                .filter(entry -> entry.getValue().seconds() >= patience.toSeconds())
                .limit(MOST_OF_A_SORT)
                .forEach(
                        entry -> warn(
                                "hot-loop",
                                controller.name() + " " + entry.getKey(),
                                "reconciled " + entry.getValue().reconciles() + " times in "
                                        + entry.getValue().seconds() + " s without settling; triggered by "
                                        + entry.getValue().trigger(),
                                "Look for a value that differs on every write (a timestamp), another controller undoing this one's work, or a very short againAfter."));
        findings.addAll(TroubleFindings.of(controller.name(), controller.troubles(), patience, clock));
        fights(controller);
    }

    private void fights(ControllerView<?> controller) {
        Map<String, List<Fights.Fight>> byObject = controller.fights(patience);
        String more = byObject.size() > MOST_OF_A_SORT ? "\n(one of " + byObject.size() + " such objects)" : "";
        byObject.entrySet().stream()
                .limit(MOST_OF_A_SORT)
                .forEach(
                        object -> warn(
                                "field-fight",
                                controller.name() + " " + object.getKey(),
                                object.getValue().stream()
                                        .map(fight -> fight.field() + " was written " + (fight.repeats() + 1)
                                                + " times with the same value, last "
                                                + Durations.text(clock.since(fight.lastAt())) + " ago; in between, "
                                                + (fight.rival() == null
                                                        ? "someone else changes it"
                                                        : fight.rival().isEmpty()
                                                                ? "someone removes it, which leaves no field manager to name"
                                                                : "the field manager " + Text.line(fight.rival(), 300)
                                                                        + " changes it"))
                                        .collect(Collectors.joining("\n", "", more)),
                                "Leave the field to one of them: drop it from the desired object, use Apply.handingOver, or stop the other writer."));
    }

    void election(Standing standing, Map<Integer, Long> unheldSince) {
        List<Integer> lasting = standing.unheld().stream()
                .filter(shard -> clock.since(unheldSince.getOrDefault(shard, clock.nanos()))
                                .compareTo(patience)
                        > 0)
                .toList();
        if (!lasting.isEmpty()) {
            fail(
                    standing.shards() > 1 ? "unheld-shards" : "no-leader",
                    standing.election(),
                    (standing.shards() > 1
                                    ? lasting.size() + " of " + standing.shards() + " shards ("
                                            + Standing.ranges(lasting) + ") have had no holder at work"
                                    : "no leader has been known")
                            + " for over " + patience.toSeconds() + " s"
                            + standing.trouble()
                                    .map(found -> ": " + found.cause())
                                    .orElse(""),
                    standing.trouble().isPresent()
                            ? Trouble.Sort.LEASES.remedy
                            : "Look for a replica that cannot write its Leases, or a reconcile or task that ignores its interrupt and holds up a hand-over.");
        }
    }

    void ask(Supplier<List<Finding>> source) {
        try {
            findings.addAll(source.get());
        } catch (RuntimeException e) {
            add(Trouble.of(Trouble.Sort.CHECK, "a source of findings", "it threw " + Text.of(e), clock.nanos()));
        }
    }

    private void saturation(ControllerView<?> controller, List<Activity.Sample> window) {
        if (window.size() < patience.toSeconds()
                || !window.stream()
                        .allMatch(sample -> sample.depth() > 0 && sample.running() >= controller.workerCount())) {
            return;
        }
        long took = window.stream().mapToLong(Activity.Sample::tookNanos).sum();
        long count = window.stream().mapToLong(Activity.Sample::reconciles).sum();
        double inApi = window.stream().mapToLong(Activity.Sample::apiNanos).sum() / Math.max(1.0, (double) took);
        warn(
                "workers-saturated",
                controller.name(),
                text(
                        "every worker (%d) has been busy for %d s and %d keys wait; %s",
                        controller.workerCount(),
                        patience.toSeconds(),
                        window.get(window.size() - 1).depth(),
                        count == 0
                                ? "no reconcile has ended"
                                : text(
                                        "a reconcile takes %.0f ms, %.0f%% of it in API requests",
                                        took / 1e6 / count, inApi * 100)),
                inApi > 0.5
                        ? "Mend any throttling first and make fewer requests; then raise ControllerBuilder.workers."
                        : "Raise ControllerBuilder.workers, or make the reconciler's own work shorter.");
    }

    /** Until {@code warmedUp}, an informer that is loading is given time. */
    void informers(ClusterHealth cluster, boolean warmedUp) {
        List<InformerStatus> statuses = cluster.informers();
        Stream<Trouble> blind = statuses.stream()
                .filter(status -> !status.ready() && (warmedUp || !status.isLoading()))
                .map(Diagnosis::withLastContact);
        findings.addAll(TroubleFindings.ofWatches(blind, cluster.services.member()));
        statuses.forEach(this::informer);
    }

    private static Trouble withLastContact(InformerStatus status) {
        Trouble trouble = status.trouble().orElseThrow();
        String contact = " (last proven contact " + status.sinceContact().toSeconds() + " s ago)";
        return trouble.sort() == Trouble.Sort.BLIND ? trouble.withCause(trouble.cause() + contact) : trouble;
    }

    private void informer(InformerStatus status) {
        findings.addAll(TroubleFindings.of(status.name(), status.indexTroubles(), patience, clock));
        for (InformerStatus.HandlerStatus handler : status.handlers()) {
            if (handler.lag().compareTo(patience) > 0) {
                warn(
                        "slow-handler",
                        handler.name() + " of " + status.name(),
                        "is " + handler.lag().toSeconds() + " s behind, with " + handler.backlog() + " changes waiting",
                        "Make the handler faster, or let a controller's workers do the slow part.");
            }
        }
        status.undecodable().stream()
                .limit(MOST_OF_A_SORT)
                .forEach(message -> warn(
                        "undecodable-object",
                        status.name(),
                        message,
                        "Mend the object or the class; the object is picked up when it changes."));
    }

    void add(Trouble trouble) {
        findings.add(TroubleFindings.quoting(trouble));
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation is not worth a dependency.
    private static String text(String format, Object... arguments) {
        return String.format(Locale.ROOT, format, arguments);
    }

    private void warn(String code, String subject, String evidence, String remedy) {
        findings.add(new Finding(code, Finding.Severity.WARNING, subject, true, evidence, remedy));
    }

    private void fail(String code, String subject, String evidence, String remedy) {
        findings.add(new Finding(code, Finding.Severity.CRITICAL, subject, true, evidence, remedy));
    }
}
