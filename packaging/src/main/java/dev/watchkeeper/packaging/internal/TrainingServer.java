package dev.watchkeeper.packaging.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.watchkeeper.memory.internal.MemoryKinds;
import dev.watchkeeper.memory.internal.MemoryServer;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.auth.RotatingKeys;
import dev.watchkeeper.transport.internal.auth.SelfSigned;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Executors;
import java.util.stream.Stream;

/**
 * The server in memory over TLS on loopback, until its input ends. It prints a kubeconfig on one line. As a process of
 * its own, it stays out of the cache.
 */
public final class TrainingServer {
    private TrainingServer() {}

    public static void main(String[] args) throws IOException {
        var server = new MemoryServer(
                new MemoryKinds(() -> Stream.of(Kind.of(TrainingOperator.Exercise.class))),
                Clock.SYSTEM,
                new SplittableRandom(),
                new MemoryServer.Listener() {});
        RotatingKeys.Pem pair = SelfSigned.issue(Instant.now());
        HttpsServer https = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        https.setHttpsConfigurator(new HttpsConfigurator(RotatingKeys.context(() -> pair, Clock.SYSTEM)));
        https.setExecutor(Executors.newCachedThreadPool());
        https.createContext("/", exchange -> {
            try (exchange) {
                answer(server, exchange);
            }
        });
        https.start();
        System.out.println(
                ("{current-context: a, contexts: [{name: a, context: {cluster: a, user: a, namespace: default}}], users: [{name: a, user: {token: a}}],"
                                + " clusters: [{name: a, cluster: {server: 'https://127.0.0.1:%s', certificate-authority-data: %s}}]}")
                        .formatted(
                                https.getAddress().getPort(),
                                Base64.getEncoder()
                                        .encodeToString(pair.certificate().getBytes(UTF_8))));
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }

    private static void answer(MemoryServer server, HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().toString();
        Call call = server.send(
                exchange.getRequestMethod().equals("GET")
                        ? Request.get(path)
                        : Request.write(
                                exchange.getRequestMethod(),
                                path,
                                exchange.getRequestHeaders().getFirst("Content-Type"),
                                Json.tree(exchange.getRequestBody())));
        exchange.sendResponseHeaders(call.status(), 0);
        OutputStream out = exchange.getResponseBody();
        try {
            call.read(body -> {
                byte[] piece = new byte[1 << 16];
                for (int length = 0; length >= 0; length = body.read(piece)) {
                    out.write(piece, 0, length);
                    out.flush();
                }
                return out;
            });
        } catch (ApiException e) {
            out.write(Json.bytes(
                    Map.of("kind", "Status", "code", e.code(), "reason", e.reason(), "message", Text.of(e))));
        }
    }
}
