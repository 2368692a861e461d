package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import tools.jackson.databind.node.ObjectNode;

/** Slow links: a streamed list through a narrow one, and a change to many members that are far away. */
final class LinksBench {
    private static final int BYTES_PER_SECOND = 100_000_000 / 8;
    private static final int MEMBERS = 100;
    private static final Duration LATENCY = Duration.ofMillis(50);

    private LinksBench() {}

    static void run(Report report) throws Exception {
        List<byte[]> events = IntStream.range(0, PodCluster.PODS)
                .mapToObj(number -> {
                    var pod = (ObjectNode) Json.treeOf(Pods.number(number));
                    pod.withObject("/metadata")
                            .put("uid", UUID.randomUUID().toString())
                            .put("resourceVersion", "1");
                    return Json.bytes(Json.object().put("type", "ADDED").set("object", pod));
                })
                .toList();
        Queue<Long> arrivals = new ConcurrentLinkedQueue<>();
        HttpServer http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1000);
        ExecutorService threads = Executors.newCachedThreadPool();
        http.setExecutor(threads);
        http.createContext("/", exchange -> {
            try (exchange) {
                answer(exchange, events, arrivals);
            }
        });
        http.start();
        try {
            int port = http.getAddress().getPort();
            for (int round = 0; round < 3; round++) {
                report.run("streamed list, plain", stream("http://127.0.0.1:" + port));
                // The same socket, under a name that does not look local.
                report.run("streamed list, gzip", stream("http://[::ffff:127.0.0.1]:" + port));
            }
            fanOut(report, Replay.cluster("http://127.0.0.1:" + port), arrivals);
        } finally {
            http.stop(0);
            threads.shutdownNow();
        }
        report.atMost(
                "Seconds until a change has reached 100 members at 50 ms each", report.median("members", "seconds"), 1);
    }

    private static ObjectNode stream(String url) throws InterruptedException {
        long start = System.nanoTime();
        try (Informer<Pod> informer =
                Informer.open(Replay.cluster(url), Watch.of(Pod.class).withStreamingLists())) {
            Soaks.check(
                    informer.awaitSync(Duration.ofMinutes(2)) && informer.list().size() == PodCluster.PODS,
                    () -> "the list has not arrived");
            return Json.object().put("seconds", (System.nanoTime() - start) / 1e9);
        }
    }

    private static void fanOut(Report report, Cluster member, Queue<Long> arrivals) throws InterruptedException {
        try (ControlPlane plane =
                        ControlPlane.builder().withoutControllerManager().start();
                var cluster = new TestCluster(plane)) {
            Manager manager = cluster.manager();
            IntStream.range(0, MEMBERS).forEach(i -> manager.members().join("member-" + i, member));
            manager.controller(ConfigMap.class)
                    .needsInMembers(Kind.of(Pod.class), "create")
                    .reconcile((map, context) -> {
                        context.forEachMemberInParallel(each -> each.unowned().create(Pods.number(0)));
                        return Result.done();
                    });
            manager.start();
            Thread.sleep(3000);
            for (int round = 0; round < 6; round++) {
                arrivals.clear();
                long start = System.nanoTime();
                manager.client()
                        .apply(new ConfigMapBuilder()
                                .withNewMetadata()
                                .withName("source")
                                .endMetadata()
                                .addToData("round", "" + round)
                                .build());
                cluster.awaitQuiescence(manager);
                Soaks.check(arrivals.size() >= MEMBERS, () -> "only " + arrivals.size() + " members were written to");
                report.run(
                        round == 0 ? "members, first change" : "members",
                        Json.object().put("seconds", (Collections.max(arrivals) - start) / 1e9));
            }
        }
    }

    /** No server at hand compresses a watch, so this stands in for one of Kubernetes 1.37. */
    private static void answer(HttpExchange exchange, List<byte[]> events, Queue<Long> arrivals) throws IOException {
        String uri = exchange.getRequestURI().toString();
        boolean zip = uri.contains("watch=true") && exchange.getRequestHeaders().containsKey("Accept-Encoding");
        if (zip) {
            exchange.getResponseHeaders().set("Content-Encoding", "gzip");
        }
        if (exchange.getRequestMethod().equals("POST")) {
            var pod = (ObjectNode) Json.tree(exchange.getRequestBody().readAllBytes());
            pod.withObject("/metadata").put("uid", UUID.randomUUID().toString()).put("resourceVersion", "1");
            LockSupport.parkNanos(LATENCY.toNanos());
            arrivals.add(System.nanoTime());
            exchange.sendResponseHeaders(201, 0);
            exchange.getResponseBody().write(Json.bytes(pod));
            return;
        }
        exchange.sendResponseHeaders(200, 0);
        if (!uri.contains("watch=true")) {
            exchange.getResponseBody()
                    .write(Replay.discovery(uri, "Pod", "pods").getBytes(UTF_8));
            return;
        }
        long start = System.nanoTime();
        long sent = 0;
        for (int first = 0; first <= events.size(); first += 100) {
            var piece = new ByteArrayOutputStream();
            try (OutputStream out = zip ? new GZIPOutputStream(piece) : piece) {
                for (byte[] event : first < events.size()
                        ? events.subList(first, first + 100)
                        : List.of(
                                "{\"type\":\"BOOKMARK\",\"object\":{\"metadata\":{\"resourceVersion\":\"1\",\"annotations\":{\"k8s.io/initial-events-end\":\"true\"}}}}"
                                        .getBytes(UTF_8))) {
                    out.write(event);
                }
            }
            sent += piece.size();
            LockSupport.parkNanos(start + sent * 1_000_000_000 / BYTES_PER_SECOND - System.nanoTime());
            piece.writeTo(exchange.getResponseBody());
            exchange.getResponseBody().flush();
        }
        LockSupport.parkNanos(Duration.ofSeconds(30).toNanos());
    }
}
