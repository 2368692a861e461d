package dev.watchkeeper.cli.doctor.internal;

import dev.watchkeeper.diagnostics.Finding;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Findings from the metrics of any controller-runtime operator, old or new: one scrape, or two and their distance. */
final class MetricsDiagnosis {
    private static final double OLD_CLIENT_LIMIT = 20;
    private static final double HOT_REQUEUES = 50;
    private static final double HOT_WRITES = 5;
    private static final List<Double> USUAL_LIMITS = List.of(1.0, 2.0, 5.0, 10.0, 20.0, 30.0, 50.0, 100.0);
    private static final List<String> LATENCIES =
            List.of("rest_client_request_duration_seconds", "rest_client_request_latency_seconds");
    private static final String OLD_LIMIT_REMEDY =
            "Upgrade controller-runtime (0.15 made discovery lazy) and stop asking for kinds that are not served, before raising the limit: a higher limit only passes the waste on to the server.";

    private final Scrape now;
    private final @Nullable Scrape before;
    /** What was gained between the scrapes; with one scrape, since the process started. */
    private final Scrape gained;

    private final Window window;
    private final List<Finding> findings = new ArrayList<>();

    MetricsDiagnosis(@Nullable Scrape first, Scrape second, Duration distance) {
        window = first != null && first.isLaterThan(second)
                ? Window.of(second, first, distance)
                : Window.of(first, second, distance);
        before = window.before();
        now = window.now();
        gained = window.gained();
    }

    List<Finding> findings() {
        now.samples()
                .filter(sample -> sample.name().startsWith("controller_runtime_")
                        || sample.name().startsWith("workqueue_"))
                .map(sample -> sample.label(sample.name().startsWith("workqueue") ? "name" : "controller"))
                .filter(name -> !name.isEmpty())
                .distinct()
                .forEach(this::controller);
        server(clientThrottling());
        now.named("watchkeeper_informer_ready")
                .filter(sample -> sample.value() == 0)
                .forEach(sample -> add(
                        "stale-watch",
                        true,
                        sample.label("informer"),
                        true,
                        "the informer is blind, forbidden or not synced",
                        "/readyz gives the reason."));
        now.named("watchkeeper_findings")
                .filter(sample -> sample.value() > 0
                        && findings.stream().noneMatch(finding -> finding.code().equals(sample.label("code"))))
                .toList()
                .forEach(sample -> add(
                        sample.label("code"),
                        true,
                        "the operator",
                        true,
                        "it counts " + number(sample.value()) + " with this code",
                        "Run watchkeeper doctor through kubectl port-forward, which names each."));
        return findings.stream().sorted(Comparator.comparing(Finding::severity)).toList();
    }

    /** A standby's metrics are those of an idle process, however its leader fares. */
    List<String> elsewhere() {
        return now.named("leader_election_master_status")
                .filter(sample -> sample.value() == 0)
                .map(sample -> "This replica is a standby. To find the leader: kubectl get lease "
                        + sample.label("name").replaceAll("[^a-z0-9.-]", ""))
                .toList();
    }

    /** What to scrape next, for whatever this input could not settle. */
    List<String> advice() {
        List<String> advice = new ArrayList<>();
        if (before == null) {
            advice.add(
                    "One scrape gives only totals since the start. Take two about 30 s apart, and run: watchkeeper doctor FIRST SECOND --interval 30s");
        }
        if (now.named("rest_client_requests_total").findAny().isEmpty()) {
            advice.add(
                    "Include rest_client_requests_total and the other rest_client_ series: they show whether workers are waiting for the client's rate limit or for the server.");
        }
        if (now.named("controller_runtime_reconcile_time_seconds_bucket")
                .findAny()
                .isEmpty()) {
            advice.add(
                    "Include controller_runtime_reconcile_time_seconds and workqueue_longest_running_processor_seconds: they tell slow reconciles from one that is stuck.");
        }
        advice.add(
                "Metrics name no object, and do not show a blind watch, a stuck finalizer, a slow fight over a field or a wrong result. For those, read the log and the objects' Events.");
        return advice;
    }

    private void controller(String name) {
        double active =
                now.sum("controller_runtime_active_workers", "controller", name).orElse(Double.NaN);
        double most = now.sum("controller_runtime_max_concurrent_reconciles", "controller", name)
                .orElse(Double.NaN);
        double depth = now.sum("workqueue_depth", "name", name).orElse(0);
        boolean lasting =
                before != null && before.sum("workqueue_depth", "name", name).orElse(0) > 0;
        // A loop keeps the workers busy too, and more of them would only spin faster.
        if (!loops(name, depth)
                && depth > 0
                && (before == null || lasting)
                && (active >= most || Double.isNaN(active + most))) {
            String time = gained.quantile("controller_runtime_reconcile_time_seconds", 0.5, "controller", name)
                    .map(median -> "; the median reconcile takes " + median)
                    .orElse("");
            add(
                    "workers-saturated",
                    false,
                    name,
                    lasting && active >= most,
                    "has a backlog of " + number(depth)
                            + (active >= most
                                    ? " with its workers all busy (" + number(active) + " active, maximum "
                                            + number(most) + ")"
                                    : "; its workers were not scraped")
                            + (lasting ? ", in both scrapes" : ", at this one moment") + time,
                    "Find out what the workers wait for before adding more (MaxConcurrentReconciles); under a rate limit, more workers only wait longer.");
        }
        if (active > most) {
            add(
                    "duplicate-name",
                    false,
                    name,
                    false,
                    number(active) + " active workers against a maximum of " + number(most)
                            + " suggests two controllers under one name, whose metrics are added together",
                    "Give each controller its own name (Named), or remove the one that is registered twice.");
        }
        double longest = now.sum("workqueue_longest_running_processor_seconds", "name", name)
                .orElse(0);
        if (longest > 60) {
            add(
                    "stuck-reconcile",
                    true,
                    name,
                    true,
                    "one reconcile has run for " + number(longest) + " s",
                    "Take a goroutine or thread dump to see where it waits, and give that call a timeout.");
        }
        failures(name);
    }

    /** Failing objects back off, for up to 17 minutes. So where little has happened lately, the totals speak. */
    private void failures(String name) {
        boolean quiet = Window.reconciles(gained, name, "error") < 5
                && Window.reconciles(gained, name, "") == Window.reconciles(gained, name, "error");
        Scrape counted = quiet ? now : gained;
        double total = Window.reconciles(counted, name, "");
        double errors = Window.reconciles(counted, name, "error");
        double panics = counted.sum("controller_runtime_reconcile_panics_total", "controller", name)
                .orElse(0);
        double terminal = counted.sum("controller_runtime_terminal_reconcile_errors_total", "controller", name)
                .orElse(0);
        boolean perhapsOver = errors < total && Window.reconciles(gained, name, "error") == 0;
        if (errors >= 5 && errors * 2 >= total) {
            add(
                    "failing-object",
                    !perhapsOver,
                    name,
                    errors == total || (before != null && !quiet),
                    number(errors) + " of " + number(total) + " reconciles failed "
                            + (quiet ? "since the process started" : window.period())
                            + (perhapsOver ? "; none has lately, so they may be over, or backing off" : "")
                            + (panics > 0 ? "; " + number(panics) + " of them by a panic" : "")
                            + (terminal > 0 ? "; " + number(terminal) + " of them for good, and are not retried" : ""),
                    panics > 0 ? "The log has the panics' stacks." : "The log names the objects and the errors.");
        }
    }

    private boolean loops(String name, double depth) {
        double seconds = window.atMost();
        String rate = before == null ? "at least " : "";
        double requeues = Window.reconciles(gained, name, "requeue");
        if (requeues / seconds > HOT_REQUEUES) {
            add(
                    "hot-loop",
                    false,
                    name,
                    false,
                    "it requeues itself " + rate + number(requeues / seconds) + " times a second",
                    "Unless it has thousands of objects, look for a very short RequeueAfter.");
            return true;
        }
        double successes = Window.reconciles(gained, name, "success");
        double writes = window.requests("PUT", "PATCH");
        // A backlog that is being worked off writes as much, but then the queue shrinks with it.
        double workedOff =
                before == null ? 0 : before.sum("workqueue_depth", "name", name).orElse(0) - depth;
        if (successes / seconds > HOT_WRITES
                && writes >= successes * 0.8
                && workedOff < successes / 2
                && depth < successes / 2) {
            add(
                    "hot-loop",
                    false,
                    name,
                    false,
                    "it reconciles " + rate + number(successes / seconds)
                            + " times a second, and the process writes about as often (" + number(writes) + " writes "
                            + window.period() + ")",
                    "Unless its objects really change that often, each write triggers the next reconcile: look for a value that differs every time, such as a timestamp.");
            return true;
        }
        return false;
    }

    /**
     * Recent versions do not export their limiter's waits, so a limit shows only as a rate that sits on a round number.
     */
    private boolean clientThrottling() {
        double seconds = window.busy();
        double gets = window.requests("GET") / seconds;
        double rate = gained.sum("rest_client_requests_total") / seconds;
        boolean metered = gained.named("rest_client_rate_limiter_duration_seconds_sum")
                .findAny()
                .isPresent();
        double waited = gained.sum("rest_client_rate_limiter_duration_seconds_sum");
        boolean measured = seconds > 0 && waited > Math.max(1, seconds * 0.5);
        boolean old = !window.isRecent() && before != null && isNear(gets, OLD_CLIENT_LIMIT);
        Optional<Double> limit = old
                ? Optional.of(OLD_CLIENT_LIMIT)
                : USUAL_LIMITS.stream()
                        .filter(usual -> seconds >= 5
                                && isNear(rate, usual)
                                && findings.stream()
                                        .anyMatch(finding -> finding.code().equals("workers-saturated")))
                        .findFirst();
        boolean ours =
                now.named("watchkeeper_discovery_requests_total").findAny().isPresent();
        if (!measured && (limit.isEmpty() || ours || (metered && waited < seconds * 0.05))) {
            return false;
        }
        add(
                "client-throttling",
                false,
                "API client",
                measured,
                "the client's own rate limit is throttling it: "
                        + (measured
                                ? "requests waited " + number(waited) + " s in all " + window.period()
                                : old
                                        ? "GETs run at " + number(gets)
                                                + " a second, within 10% of client-go's default limit of 20"
                                        : "while keys wait, requests run at " + number(rate)
                                                + " a second, within 10% of a limit of " + number(limit.orElseThrow()))
                        + latency()
                                .map(median -> "; the median request takes " + median)
                                .orElse(""),
                old
                        ? OLD_LIMIT_REMEDY
                        : "Read from the cache instead of the server, or raise the client's limit (QPS in its rest.Config).");
        if (old) {
            discovery(gets);
        }
        return true;
    }

    private static boolean isNear(double rate, double limit) {
        return Math.abs(rate - limit) <= limit * 0.1 + 1e-9;
    }

    private void discovery(double gets) {
        List<Scrape.Sample> byUrl = gained.named("rest_client_request_latency_seconds_count")
                .filter(sample -> sample.label("verb").equals("GET"))
                .toList();
        double lookups = byUrl.stream()
                .filter(sample -> sample.label("url").equals(ScrapeReader.DISCOVERY))
                .mapToDouble(Scrape.Sample::value)
                .sum();
        double all = byUrl.stream().mapToDouble(Scrape.Sample::value).sum();
        if (all > 0 && lookups * 2 < all) {
            return;
        }
        add(
                "repeated-discovery",
                false,
                "API client",
                all > 0,
                (all > 0
                                ? number(lookups) + " of " + number(all) + " GETs are discovery requests"
                                : "repeated discovery is the suspect: reads normally come from the cache, yet there are "
                                        + number(gets) + " GETs a second")
                        + ". Before 0.15, each lookup of a kind that the server does not serve rediscovers every API group, under a lock that all controllers share",
                OLD_LIMIT_REMEDY);
    }

    private void server(boolean throttled) {
        double requests = gained.sum("rest_client_requests_total");
        double rejected =
                gained.sum("rest_client_requests_total", "code", "429").orElse(0);
        if (rejected >= 5 && rejected * 20 > requests) {
            add(
                    "server-throttling",
                    false,
                    "API server",
                    before != null,
                    number(rejected) + " of " + number(requests) + " requests were turned away with 429 "
                            + window.period(),
                    "Make fewer requests, or give this client's FlowSchema a larger share.");
        }
        // Old clients count the wait for their own limiter as latency.
        latency()
                .filter(median -> !throttled && (median.atLeast() || median.seconds() > 1))
                .ifPresent(
                        median -> add(
                                "server-latency",
                                false,
                                "API server",
                                false,
                                "the median request takes " + median + " " + window.period(),
                                "Look at the API server's latency and at admission webhooks; on old clients this includes the client's own throttling."));
    }

    private Optional<Scrape.Quantile> latency() {
        return LATENCIES.stream()
                .flatMap(name -> gained.quantile(name, 0.5, "controller", "").stream())
                .findFirst();
    }

    static String number(double value) {
        return BigDecimal.valueOf(value)
                .setScale(1, RoundingMode.HALF_UP)
                .stripTrailingZeros()
                .toPlainString();
    }

    private void add(String code, boolean critical, String subject, boolean certain, String evidence, String remedy) {
        findings.add(new Finding(
                code,
                critical ? Finding.Severity.CRITICAL : Finding.Severity.WARNING,
                subject,
                certain,
                evidence,
                remedy));
    }
}
