package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.probe.internal.OperatorProbe;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The part {@code idle}: the requests that watches make while nothing changes. Such counts do not depend on free CPU,
 * so all clients and rounds run at once, each as a user of its own.
 */
record IdleBench(Report report, Peers peers, Scale scale, Path scratch) {
    private static final int WATCHES = 30;
    /** Go renews a watch after five to ten minutes, so a shorter time would miss renewals. */
    private static final int SECONDS = 600;

    private record Run(String client, String user, RunningPeer peer) {}

    void run() throws Exception {
        var audit = new AuditLog(scratch);
        List<Run> runs = new ArrayList<>();
        try (ControlPlane plane = audit.startControlPlane()) {
            load(plane);
            for (int round = 0; round < scale.rounds(); round++) {
                for (String client : peers.all()) {
                    String user = client + "-" + round;
                    RunningPeer peer = peers.start(client, "idle", AuditLog.kubeconfig(plane, user), WATCHES);
                    runs.add(new Run(client, user, peer));
                    // It answers once its caches are synced.
                    peer.progress();
                }
            }
            measure(audit, runs);
        } finally {
            runs.forEach(run -> run.peer().close());
        }
    }

    private static void load(ControlPlane plane) throws Exception {
        for (String kind : OperatorProbe.idleKinds(WATCHES)) {
            Loader.schemalessKind(plane, OperatorProbe.IDLE_GROUP, kind);
            Loader.load(
                    plane,
                    10,
                    (client, number) -> client.create(new GenericKubernetesResourceBuilder()
                            .withApiVersion(OperatorProbe.IDLE_GROUP + "/v1")
                            .withKind(kind)
                            .withNewMetadata()
                            .withName("thing-" + number)
                            .endMetadata()
                            .build()));
        }
    }

    private void measure(AuditLog audit, List<Run> runs) throws IOException, InterruptedException {
        // The last watches open just after their caches are synced.
        Thread.sleep(5000);
        audit.take();
        double[] cpuBefore =
                runs.stream().mapToDouble(run -> run.peer().cpuSeconds()).toArray();
        int seconds = scale.seconds(SECONDS);
        Thread.sleep(seconds * 1000L);
        List<AuditLog.Entry> all = audit.take();
        double minutes = seconds / 60.0;
        for (int i = 0; i < runs.size(); i++) {
            Run run = runs.get(i);
            // A process that has died makes no requests either.
            run.peer().progress();
            List<AuditLog.Entry> requests = all.stream()
                    .filter(request -> request.user().equals(run.user()))
                    .toList();
            report.run(
                    "idle " + run.client(),
                    Json.object()
                            .put("requestsPerWatchMinute", requests.size() / minutes / WATCHES)
                            .put("cpuSecondsPerMinute", (run.peer().cpuSeconds() - cpuBefore[i]) / minutes)
                            .setAll(AuditLog.count(requests)));
        }
    }
}
