package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The part {@code job}: an operator makes three children and a status for each owner, follows an edit to each, and is
 * restarted. Every run begins from the same copy of etcd's data, on a server that has just started.
 */
final class JobBench {
    private static final List<String> PHASES = List.of("create", "edit", "restart");
    private static final Duration QUIET = Duration.ofSeconds(2);
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    private final Report report;
    private final Peers peers;
    private final Scale scale;
    private final Path backup;
    private final AuditLog audit;

    JobBench(Report report, Peers peers, Scale scale, Path scratch) throws IOException {
        this.report = report;
        this.peers = peers;
        this.scale = scale;
        this.backup = scratch.resolve("owners");
        this.audit = new AuditLog(scratch);
    }

    void run() throws Exception {
        try (ControlPlane plane = audit.startControlPlane()) {
            plane.installCrd(ZService.crd());
            var owners = new Owners(plane, scale.objects());
            owners.write(1);
            plane.backUpEtcd(backup);
            Path kubeconfig = AuditLog.kubeconfig(plane, "operator");
            for (int round = 0; round < scale.rounds(); round++) {
                for (String client : peers.among(Peers.OURS, Peers.IMAGE, Peers.GO, Peers.JOSDK)) {
                    plane.restoreEtcd(backup);
                    job(client, kubeconfig, owners);
                }
            }
        }
        var targets = new Targets(report, peers);
        targets.share(
                "The job's CPU as the image runs it, to Go's",
                Peers.IMAGE,
                client -> report.median("job " + client, "cpuSeconds"),
                List.of(Peers.GO),
                1);
        targets.share(
                "The job's peak RSS as the image runs it, to Go's",
                Peers.IMAGE,
                client -> report.median("job " + client, "peakRssMegabytes"),
                List.of(Peers.GO),
                1.4);
        targets.share(
                "The job's requests, as a multiple of the fewest of any peer",
                client -> report.median("job " + client, "requests"),
                List.of(Peers.GO, Peers.JOSDK),
                1);
        report.atMost("The job's writes on a restart", report.median("job restart " + Peers.OURS, "writes"), 0);
    }

    private void job(String client, Path kubeconfig, Owners owners) throws Exception {
        // This read also has the server fill its cache of the owners before the clock starts.
        if (owners.areAt(1)) {
            throw new IllegalStateException("the last run's work has survived the restore");
        }
        audit.take();
        List<ObjectNode> phases = new ArrayList<>();
        try (RunningPeer peer = peers.start(client, "job", kubeconfig)) {
            phases.add(finish(Start.ofProcess(), peer, owners, 1));
            Start edit = Start.now(peer);
            owners.write(2);
            phases.add(finish(edit, peer, owners, 2));
        }
        try (RunningPeer peer = peers.start(client, "job", kubeconfig)) {
            phases.add(finish(Start.ofProcess(), peer, owners, 2));
            // Not reported: this shows that every client repairs the same drift.
            Start drift = Start.now(peer);
            owners.disturb();
            finish(drift, peer, owners, 2);
        }
        for (int i = 0; i < PHASES.size(); i++) {
            report.run("job " + PHASES.get(i) + " " + client, phases.get(i));
        }
        ObjectNode total = Json.object();
        for (String figure : List.of("cpuSeconds", "wallSeconds", "requests", "writes")) {
            total.put(
                    figure,
                    phases.stream()
                            .mapToDouble(phase -> phase.path(figure).asDouble())
                            .sum());
        }
        report.run(
                "job " + client,
                total.put(
                        "peakRssMegabytes",
                        phases.stream()
                                .mapToDouble(
                                        phase -> phase.path("peakRssMegabytes").asDouble())
                                .max()
                                .orElseThrow()));
    }

    /** The counters at the start of a phase. */
    private record Start(long nanos, double cpuSeconds, long reconciles) {
        static Start ofProcess() {
            return new Start(System.nanoTime(), 0, 0);
        }

        static Start now(RunningPeer peer) throws IOException {
            long reconciles = peer.progress().path("reconciles").asLong();
            return new Start(System.nanoTime(), peer.cpuSeconds(), reconciles);
        }
    }

    /**
     * Waits until the peer has reconciled every owner, has neither reconciled nor made a request for a while, and the
     * server shows the revision. The wall time ends with its last activity; the CPU time includes the wait after that.
     */
    private ObjectNode finish(Start start, RunningPeer peer, Owners owners, int revision)
            throws IOException, InterruptedException {
        long activity = -1;
        long activeAt = System.nanoTime();
        while (System.nanoTime() - start.nanos() < PATIENCE.toNanos()) {
            JsonNode progress = peer.progress();
            long reconciles = progress.path("reconciles").asLong();
            long latest = reconciles + audit.size();
            if (latest != activity) {
                activity = latest;
                activeAt = System.nanoTime();
            } else if (progress.path("owners").asInt() == owners.count()
                    && System.nanoTime() - activeAt > QUIET.toNanos()) {
                ObjectNode figures = Json.object()
                        .put("cpuSeconds", peer.cpuSeconds() - start.cpuSeconds())
                        .put("peakRssMegabytes", peer.peakRssMegabytes())
                        .put("wallSeconds", (activeAt - start.nanos()) / 1e9)
                        .put("reconciles", reconciles - start.reconciles());
                if (owners.areAt(revision)) {
                    return figures.setAll(AuditLog.count(audit.take()));
                }
                Thread.sleep(QUIET.toMillis());
            }
            Thread.sleep(200);
        }
        throw new IOException("the job has not converged; see bench/target/peers.log");
    }
}
