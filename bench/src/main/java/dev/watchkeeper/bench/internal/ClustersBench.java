package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.micrometer.core.instrument.Counter;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What a member cluster costs: 100 names for two real servers, each with a controller and five kinds. */
final class ClustersBench {
    private static final int MEMBERS = 100;
    private static final Duration IDLE = Duration.ofMinutes(1);

    private ClustersBench() {}

    static void run(Report report) throws Exception {
        try (ControlPlane first =
                        ControlPlane.builder().withoutControllerManager().start();
                ControlPlane second =
                        ControlPlane.builder().withoutControllerManager().start()) {
            report.run(
                    "clusters",
                    Jvm.probe(
                            List.of("-XX:+UseSerialGC"), ClustersBench.class, first.kubeconfig(), second.kubeconfig()));
        }
        report.atMost("Bytes of heap for a member cluster", report.median("clusters", "heapBytes"), 1 << 20);
    }

    public static void main(String[] args) throws InterruptedException {
        try (Manager manager = Manager.builder()
                .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                .build()) {
            Set<String> working = ConcurrentHashMap.newKeySet();
            manager.controller(Namespace.class)
                    .onEveryMember()
                    .reads(ConfigMap.class)
                    .reads(Secret.class)
                    .reads(Service.class)
                    .reads(Pod.class)
                    .reconcile((namespace, context) -> {
                        working.add(context.memberName().orElseThrow());
                        return Result.done();
                    });
            manager.start();
            long heap = 0;
            int threads = 0;
            // The first member loads the classes, and is not counted.
            for (int member = 0; member <= MEMBERS; member++) {
                manager.members().join("member-" + member, Cluster.fromKubeconfig(Path.of(args[member % 2]), null));
                while (working.size() <= member) {
                    Thread.sleep(10);
                }
                if (member == 0) {
                    heap = Jvm.liveHeap();
                    threads = ManagementFactory.getThreadMXBean().getThreadCount();
                }
            }
            double joining = requests(manager);
            Thread.sleep(IDLE.toMillis());
            System.out.println(Json.object()
                    .put("heapBytes", (Jvm.liveHeap() - heap) / MEMBERS)
                    .put("threads", (ManagementFactory.getThreadMXBean().getThreadCount() - threads) / (double) MEMBERS)
                    .put("requestsToJoin", joining / (MEMBERS + 1))
                    .put("requestsPerIdleMinute", (requests(manager) - joining) / (MEMBERS + 1)));
        }
    }

    private static double requests(Manager manager) {
        return manager.metrics().find("rest.client.requests").counters().stream()
                .mapToDouble(Counter::count)
                .sum();
    }
}
