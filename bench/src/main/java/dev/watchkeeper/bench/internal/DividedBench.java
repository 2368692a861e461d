package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A million replayed Pods in 200 namespaces, over four replicas whose Leases are on a real server. */
final class DividedBench {
    private static final int PODS = Integer.getInteger("pods", 1_000_000);
    private static final int NAMESPACES = 200;
    private static final int REPLICAS = 4;
    private static final int DISTINCT = 20_000;
    private static final String MEMBER = "replayed";

    private DividedBench() {}

    static void run(Report report) throws Exception {
        List<String[]> templates = IntStream.range(0, DISTINCT)
                .mapToObj(number -> {
                    var pod = (ObjectNode) Json.treeOf(Pods.number(number));
                    pod.withObject("/metadata")
                            .put("name", "@@")
                            .put("namespace", "@@")
                            .put("uid", "@@")
                            .put("resourceVersion", "1");
                    return Json.text(pod.set("metadata", Json.tree(Json.sortedBytes(pod.get("metadata")))))
                            .split("@@", -1);
                })
                .toList();
        HttpServer http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        ExecutorService threads = Executors.newCachedThreadPool();
        http.setExecutor(threads);
        http.createContext("/", exchange -> serve(exchange, templates));
        http.start();
        List<Process> replicas = new ArrayList<>();
        try (ControlPlane plane =
                ControlPlane.builder().withoutControllerManager().start()) {
            for (int i = 0; i < REPLICAS; i++) {
                replicas.add(Jvm.of(
                                List.of(
                                        "-Xmx450m",
                                        "-XX:+UseSerialGC",
                                        "-XX:NewRatio=12",
                                        "-XX:+ExitOnOutOfMemoryError"),
                                DividedBench.class.getName(),
                                plane.kubeconfig(),
                                "http://127.0.0.1:" + http.getAddress().getPort())
                        .start());
            }
            List<JsonNode> figures = new ArrayList<>();
            for (Process replica : replicas) {
                figures.add(Json.tree(requireNonNull(replica.inputReader().readLine(), "a replica has ended")
                        .getBytes(UTF_8)));
            }
            ToLongFunction<String> most = name -> figures.stream()
                    .mapToLong(each -> each.path(name).asLong())
                    .max()
                    .orElseThrow();
            if (figures.stream()
                            .mapToLong(each -> each.path("objects").asLong())
                            .sum()
                    != PODS) {
                throw new IllegalStateException("the replicas do not hold every Pod once: " + figures);
            }
            report.run(
                    "divided",
                    Json.object()
                            .put("largestShare", most.applyAsLong("objects") / (double) PODS)
                            .put("largestHeapMegabytes", most.applyAsLong("heap") / 1e6));
        } finally {
            replicas.forEach(Process::destroyForcibly);
            http.stop(0);
            threads.shutdownNow();
        }
        report.atMost(
                "The largest share of the cache among four replicas", report.median("divided", "largestShare"), 0.35);
        report.atMost(
                "Megabytes of heap for a replica's share of a million Pods",
                report.median("divided", "largestHeapMegabytes"),
                450);
    }

    /** A list is one page, and a watch stays quiet. */
    private static void serve(HttpExchange exchange, List<String[]> templates) throws IOException {
        String uri = exchange.getRequestURI().toString();
        exchange.sendResponseHeaders(200, 0);
        try (exchange;
                var out = new BufferedOutputStream(exchange.getResponseBody(), 64 << 10)) {
            if (uri.contains("watch=true")) {
                out.flush();
                LockSupport.parkNanos(
                        SECONDS.toNanos(Long.parseLong(uri.replaceFirst(".*timeoutSeconds=(\\d+).*", "$1"))));
            } else if (!uri.contains("pods")) {
                out.write("{\"resources\":[{\"name\":\"pods\",\"kind\":\"Pod\",\"namespaced\":true}]}".getBytes(UTF_8));
            } else {
                out.write("{\"metadata\":{\"resourceVersion\":\"1\"},\"items\":[".getBytes(UTF_8));
                for (int i = 0; i < (uri.contains("fieldSelector") ? 0 : PODS); i++) {
                    String[] parts = templates.get(i % DISTINCT);
                    out.write(((i == 0 ? "" : ",") + parts[0] + "pod-" + i + parts[1] + "team-"
                                    + i / (PODS / NAMESPACES) + parts[2] + new UUID(i * 31L, i) + parts[3])
                            .getBytes(UTF_8));
                }
                out.write("]}".getBytes(UTF_8));
            }
        }
    }

    /** A replica. It watches once the shards have settled, so that what is measured is its own share. */
    public static void main(String[] args) throws InterruptedException {
        Manager manager = Manager.builder()
                .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                .sharding(Election.named("divided")
                        .withTiming(Duration.ofMinutes(2), Duration.ofMinutes(1), Duration.ofSeconds(2)))
                .dividedCaches()
                .build()
                .start();
        while (manager.metrics().get("watchkeeper.shards").gauge().value() != 64.0 / REPLICAS) {
            Thread.sleep(100);
        }
        manager.members().join(MEMBER, Replay.cluster(args[1]));
        var loaded = new CountDownLatch(1);
        manager.controller(Pod.class)
                .onEveryMember()
                .filter(change -> {
                    loaded.countDown();
                    return false;
                })
                .reconcile((pod, context) -> Result.done());
        loaded.await();
        Thread.sleep(5000);
        System.out.println(Json.object()
                .put("objects", (long) manager.metrics()
                        .get("watchkeeper.informer.objects")
                        .gauge()
                        .value())
                .put("heap", Jvm.liveHeap()));
        manager.await();
    }
}
