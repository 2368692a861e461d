package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import tools.jackson.databind.node.ObjectNode;

/** The part {@code kinds}: heap and CPU for kinds whose objects have no siblings. */
record KindsBench(Report report, Peers peers, Scale scale) {
    /** {@code baseline} is the resource whose empty cache is subtracted from the heap. */
    private record Row(String name, String resource, String selector, String baseline) {}

    void run() throws Exception {
        List<Row> rows = List.of(
                new Row("Deployments", "deployments", "tier", "deployments"),
                new Row("Certificates", "certificates", "tier", "certificates"),
                new Row("random ConfigMaps", "configmaps", "random", "pods"),
                new Row("ZServices", "zservices", "hot", "pods"));
        try (ControlPlane plane =
                ControlPlane.builder().withoutControllerManager().start()) {
            load(plane);
            for (int round = 0; round < scale.rounds(); round++) {
                for (Row row : rows) {
                    for (String client : peers.all()) {
                        measure(row, client, plane.kubeconfig());
                    }
                }
            }
        }
    }

    private void measure(Row row, String client, Path kubeconfig) throws IOException, InterruptedException {
        ObjectNode empty = peers.measure(client, Map.of(), "sync", kubeconfig, row.baseline(), "none=none", false);
        ObjectNode filled = peers.measure(client, Map.of(), "sync", kubeconfig, row.resource(), row.selector(), false);
        double heap =
                filled.path("heapBytes").asDouble() - empty.path("heapBytes").asDouble();
        report.run(
                String.format(Locale.ROOT, "%,d %s %s", scale.objects(), row.name(), client),
                filled.put("heapBytesPerObject", heap / filled.path("objects").asDouble())
                        .put("emptyCpuSeconds", empty.path("cpuSeconds").asDouble()));
    }

    private void load(ControlPlane plane) throws Exception {
        Loader.namespaces(plane);
        Loader.schemalessKind(plane, "cert-manager.io", "Certificate");
        Loader.load(plane, scale.objects(), (client, number) -> {
            var workload = new Workloads(number);
            Deployment deployment = workload.deployment();
            client.applyStatus(client.create(deployment), deployment.getStatus());
            client.applyStatus(client.create(workload.certificate()), workload.certificateStatus());
        });
        PodCluster.loadOthers(plane, scale.objects());
    }
}
