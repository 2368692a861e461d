package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.probe.internal.Probe;
import dev.watchkeeper.transport.internal.http.Request;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Replays recorded Pods on loopback, where the real server would be the bottleneck. The first segment of a path chooses
 * a script; whatever a script does not play, discovery included, is passed on to the real server.
 */
final class Recording implements AutoCloseable {
    private static final long FIRST_VERSION = 1_000_000_000;

    private final Upstream upstream;
    private final int warmUpSeconds;
    private final HttpServer http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    /** Each Pod's JSON, before and after its resourceVersion. */
    private final List<byte[][]> pods = new ArrayList<>();

    private final ByteArrayOutputStream protobufEvents = new ByteArrayOutputStream();
    private final AtomicInteger lists = new AtomicInteger();
    private final AtomicInteger relistWatches = new AtomicInteger();

    Recording(ControlPlane plane, int warmUpSeconds) throws IOException {
        this.warmUpSeconds = warmUpSeconds;
        this.upstream = new Upstream(plane);
        for (String pod : upstream.jsonPods(PodCluster.PODS)) {
            pods.add(Stream.of(pod.split("(?<=\"resourceVersion\":\")\\d+", 2))
                    .map(part -> part.getBytes(UTF_8))
                    .toArray(byte[][]::new));
        }
        for (byte[] event : upstream.protobufEvents(PodCluster.PODS)) {
            new DataOutputStream(protobufEvents).writeInt(event.length);
            protobufEvents.writeBytes(event);
        }
        http.setExecutor(threads);
        http.createContext("/", this::serve);
        http.start();
    }

    /** The scripts are {@code events}, {@code latency}, {@code newcomer} and {@code relist}. */
    Path kubeconfig(String script, Path scratch) throws IOException {
        return Upstream.kubeconfig(
                scratch.resolve(script + ".yaml"),
                "http://127.0.0.1:" + http.getAddress().getPort() + "/" + script,
                "");
    }

    private void serve(HttpExchange exchange) throws IOException {
        String[] parts = exchange.getRequestURI().toString().split("/", 3);
        String script = parts[1];
        String uri = "/" + parts[2];
        boolean watch = uri.matches(".*watch=(true|1).*");
        try (exchange) {
            if (!watch && (script.equals("events") || !uri.matches("/api/v1/(pods|configmaps).*"))) {
                upstream.forward(exchange, uri);
                return;
            }
            boolean protobuf =
                    script.equals("events") && Upstream.accepted(exchange).contains(Upstream.PROTOBUF);
            exchange.getResponseHeaders()
                    .set("Content-Type", protobuf ? Upstream.PROTOBUF + ";stream=watch" : Request.JSON);
            exchange.sendResponseHeaders(200, 0);
            var out = new BufferedOutputStream(exchange.getResponseBody(), 64 << 10);
            if (uri.contains("configmaps")) {
                configMaps(script.equals("newcomer"), watch, out);
            } else if (script.equals("events")) {
                events(protobuf, out);
            } else if (!watch) {
                list(out);
            } else if (script.equals("relist") && relistWatches.getAndIncrement() == 0) {
                write(out, "{\"type\":\"ERROR\",\"object\":{\"code\":410}}");
            } else {
                LockSupport.parkNanos(Duration.ofMinutes(1).toNanos());
            }
            out.flush();
        }
    }

    /** Until the client hangs up, or for two million events. */
    private void events(boolean protobuf, OutputStream out) throws IOException {
        long version = FIRST_VERSION;
        byte[] frames = protobufEvents.toByteArray();
        for (int round = 0; round < 100; round++) {
            if (protobuf) {
                for (int at = 0; at < frames.length; at += 32 << 10) {
                    out.write(frames, at, Math.min(32 << 10, frames.length - at));
                }
                continue;
            }
            for (byte[][] pod : pods) {
                write(out, round == 0 ? "{\"type\":\"ADDED\",\"object\":" : "{\"type\":\"MODIFIED\",\"object\":");
                out.write(pod[0]);
                write(out, Long.toString(++version));
                out.write(pod[1]);
                write(out, "}\n");
            }
        }
    }

    private void list(OutputStream out) throws IOException {
        write(out, "{\"kind\":\"PodList\",\"apiVersion\":\"v1\",\"metadata\":{\"resourceVersion\":\"2\"},\"items\":[");
        for (byte[][] pod : pods) {
            out.write(pod[0]);
            out.write('1');
            out.write(pod[1]);
            out.write(',');
        }
        write(
                out,
                "{\"metadata\":{\"namespace\":\"z\",\"name\":\"" + Probe.LAST_OF_LIST + lists.incrementAndGet()
                        + "\",\"resourceVersion\":\"2\"}}]}");
    }

    /**
     * 5,000 objects. Then new ones, about 30 a second; or changes at 5,000 a second as a warm-up, a second's rest, and
     * changes at 500. What is to be measured is stamped with when it was sent.
     */
    private void configMaps(boolean newcomers, boolean watch, OutputStream out) throws IOException {
        if (!watch) {
            write(
                    out,
                    IntStream.range(0, 5000)
                            .mapToObj(i -> configMap(i, 1, ""))
                            .collect(Collectors.joining(
                                    ",",
                                    "{\"kind\":\"ConfigMapList\",\"apiVersion\":\"v1\",\"metadata\":{\"resourceVersion\":\"1\"},\"items\":[",
                                    "]}")));
            return;
        }
        out.flush();
        var spacing = new Random(1);
        int unstamped = newcomers ? 0 : warmUpSeconds * 5000;
        long due = System.nanoTime() + SECONDS.toNanos(2);
        for (int i = 0; i < unstamped + 3000; i++) {
            // Newcomers at a fixed period would keep step with the workers.
            long micros = newcomers
                    ? spacing.nextInt(20_000, 45_000)
                    : i < unstamped ? 200 : i == unstamped ? 1_000_000 : 2000;
            due += micros * 1000;
            LockSupport.parkNanos(due - System.nanoTime());
            String stamp = i < unstamped
                    ? "\"warm\":\"" + i + "\""
                    : "\"sent\":\"" + ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) + "\"";
            write(
                    out,
                    "{\"type\":\"" + (newcomers ? "ADDED" : "MODIFIED") + "\",\"object\":"
                            + configMap(newcomers ? 5000 + i : i % 5000, i + 2, stamp) + "}\n");
            out.flush();
        }
    }

    private static String configMap(int number, int version, String labels) {
        return "{\"kind\":\"ConfigMap\",\"apiVersion\":\"v1\",\"metadata\":{\"namespace\":\"a\",\"name\":\"m" + number
                + "\",\"uid\":\"u" + number + "\",\"resourceVersion\":\"" + version + "\",\"labels\":{" + labels
                + "}},\"data\":{\"key\":\"value\"}}";
    }

    private static void write(OutputStream out, String text) throws IOException {
        out.write(text.getBytes(UTF_8));
    }

    @Override
    public void close() {
        http.stop(0);
        threads.shutdownNow();
    }
}
