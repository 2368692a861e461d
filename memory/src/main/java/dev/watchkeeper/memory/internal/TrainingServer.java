package dev.watchkeeper.memory.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.parts.internal.http.Exchange;
import dev.watchkeeper.parts.internal.http.RotatingKeys;
import dev.watchkeeper.parts.internal.http.WebServer;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.hc.core5.http.io.entity.EntityTemplate;

/**
 * The server in memory over TLS on loopback, until its input ends. It prints a kubeconfig on one line. As a process of
 * its own, it stays out of the cache.
 */
public final class TrainingServer {
    /** Each watch holds one. */
    private static final int THREADS = 256;

    private TrainingServer() {}

    /** Takes the API version, the name and the plural of the one custom kind. */
    public static void main(String[] args) throws IOException {
        var server = new MemoryServer(
                new MemoryKinds(() -> Stream.of(Kind.of(args[0], args[1], args[2]))),
                Clock.SYSTEM,
                new SplittableRandom(),
                new MemoryServer.Listener() {});
        Identity pair = Authority.selfSigned(Instant.now());
        var https = new WebServer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                new RotatingKeys(() -> pair, Clock.SYSTEM),
                THREADS,
                Duration.ofSeconds(2),
                new ThreadScheduler());
        https.start(exchange -> answer(server, exchange));
        System.out.println(
                ("{current-context: a, contexts: [{name: a, context: {cluster: a, user: a, namespace: default}}], users: [{name: a, user: {token: a}}],"
                                + " clusters: [{name: a, cluster: {server: 'https://127.0.0.1:%s', certificate-authority-data: %s}}]}")
                        .formatted(
                                https.address().getPort(),
                                Base64.getEncoder()
                                        .encodeToString(pair.certificate().getBytes(UTF_8))));
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }

    private static void answer(MemoryServer server, Exchange exchange) throws IOException {
        String path = exchange.uri().toString();
        Call call = server.send(
                exchange.method().equals("GET")
                        ? Request.get(path)
                        : Request.write(
                                exchange.method(),
                                path,
                                requireNonNullElse(exchange.header("Content-Type"), Request.JSON),
                                Json.tree(exchange.body())));
        // A watch is mostly silent, so it counts as work. One that outlasts the time for that is cut, and resumed.
        exchange.send(
                call.status(),
                new EntityTemplate(
                        -1,
                        null,
                        null,
                        out -> exchange.work(() -> {
                            try {
                                copy(call, out);
                                return out;
                            } catch (IOException e) {
                                throw new UncheckedIOException(e);
                            }
                        })));
    }

    private static void copy(Call call, OutputStream out) throws IOException {
        out.flush();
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
