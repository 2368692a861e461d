package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.transport.internal.http.Request;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLParameters;

/**
 * Passes reads on to a real server, but answers a watch with changes to its Pods at a steady rate, in JSON or protobuf
 * as asked, over TLS. Each change has a {@code sent} label with the time in microseconds.
 */
final class PacedPods implements AutoCloseable {
    static final int PER_SECOND = 200;

    private static final long FIRST_VERSION = 1_000_000_000;

    private final Upstream upstream;
    private final List<String> json;
    private final List<byte[]> protobuf;
    private final Authority authority = new Authority();
    private final HttpsServer http = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final AtomicLong version = new AtomicLong(FIRST_VERSION);

    PacedPods(ControlPlane plane, int pods) throws IOException {
        upstream = new Upstream(plane);
        json = upstream.jsonPods(pods);
        protobuf = upstream.protobufEvents(pods);
        // The first client should not wait for this JVM's compiler.
        for (int i = 0; i < 20_000; i++) {
            event(i, i % 2 == 0, OutputStream.nullOutputStream());
        }
        http.setHttpsConfigurator(
                new HttpsConfigurator(
                        authority.issue("CN=replay", List.of("127.0.0.1")).tls(null)) {
                    @Override
                    public void configure(HttpsParameters connection) {
                        // The API server, too, lets the client choose between AES and ChaCha20.
                        SSLParameters parameters = getSSLContext().getDefaultSSLParameters();
                        parameters.setUseCipherSuitesOrder(false);
                        connection.setSSLParameters(parameters);
                    }
                });
        http.setExecutor(threads);
        http.createContext("/", this::serve);
        http.start();
    }

    Path kubeconfig(Path scratch) throws IOException {
        return Upstream.kubeconfig(
                scratch.resolve("paced.yaml"),
                "https://127.0.0.1:" + http.getAddress().getPort(),
                authority.certificate());
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            String uri = exchange.getRequestURI().toString();
            if (!uri.matches(".*watch=(true|1).*")) {
                upstream.forward(exchange, uri);
                return;
            }
            boolean binary = Upstream.accepted(exchange).contains(Upstream.PROTOBUF);
            exchange.getResponseHeaders()
                    .set("Content-Type", binary ? Upstream.PROTOBUF + ";stream=watch" : Request.JSON);
            exchange.sendResponseHeaders(200, 0);
            var out = new BufferedOutputStream(exchange.getResponseBody(), 64 << 10);
            long due = System.nanoTime();
            // A write fails once the client has hung up.
            for (int i = 0; !threads.isShutdown(); i++) {
                due += SECONDS.toNanos(1) / PER_SECOND;
                LockSupport.parkNanos(due - System.nanoTime());
                event(i, binary, out);
                out.flush();
            }
        }
    }

    private void event(int number, boolean binary, OutputStream out) throws IOException {
        String next = Long.toString(version.incrementAndGet());
        String now = Long.toString(ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()));
        if (binary) {
            byte[] event = Protobuf.modified(protobuf.get(number % protobuf.size()), next, "sent", now);
            new DataOutputStream(out).writeInt(event.length);
            out.write(event);
        } else {
            String pod = json.get(number % json.size())
                    .replaceFirst("\"resourceVersion\":\"\\d+", "\"resourceVersion\":\"" + next)
                    .replaceFirst("\"labels\":\\{", "$0\"sent\":\"" + now + "\",");
            out.write(("{\"type\":\"MODIFIED\",\"object\":" + pod + "}\n").getBytes(UTF_8));
        }
    }

    @Override
    public void close() {
        http.stop(0);
        threads.shutdownNow();
    }
}
