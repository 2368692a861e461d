package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpExchange;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.transport.internal.http.Request;
import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;

/** The real server behind a replay. */
final class Upstream {
    static final String PROTOBUF = "application/vnd.kubernetes.protobuf";

    private static final String ALL_PODS = "/api/v1/pods?watch=true&resourceVersion=0";

    private final URI server;
    private final SSLSocketFactory tls;

    Upstream(ControlPlane plane) {
        server = URI.create(plane.config().getMasterUrl());
        tls = plane.tls().getSocketFactory();
    }

    /** Writes a kubeconfig for a replay that is served at a URL; {@code authority} is PEM, or empty without TLS. */
    static Path kubeconfig(Path file, String url, String authority) throws IOException {
        return Files.writeString(
                file, """
                apiVersion: v1
                kind: Config
                current-context: r
                contexts: [{name: r, context: {cluster: r, user: r}}]
                users: [{name: r, user: {}}]
                clusters: [{name: r, cluster: {server: '%s', certificate-authority-data: '%s'}}]
                """.formatted(url, Base64.getEncoder().encodeToString(authority.getBytes(UTF_8))));
    }

    static String accepted(HttpExchange exchange) {
        return requireNonNullElse(exchange.getRequestHeaders().getFirst("Accept"), Request.JSON);
    }

    /** Answers an exchange with what the real server says to a read of {@code uri}. */
    void forward(HttpExchange exchange, String uri) throws IOException {
        HttpsURLConnection real = open(uri, accepted(exchange));
        exchange.getResponseHeaders().set("Content-Type", real.getContentType());
        exchange.sendResponseHeaders(real.getResponseCode(), 0);
        (real.getResponseCode() == 200 ? real.getInputStream() : real.getErrorStream())
                .transferTo(exchange.getResponseBody());
    }

    /** Each Pod's JSON. */
    List<String> jsonPods(int count) throws IOException {
        List<String> pods = new ArrayList<>();
        try (var lines = new BufferedReader(
                new InputStreamReader(open(ALL_PODS, Request.JSON).getInputStream(), UTF_8))) {
            while (pods.size() < count) {
                String line = lines.readLine();
                pods.add(line.substring(line.indexOf("\"object\":") + "\"object\":".length(), line.length() - 1));
            }
        }
        return pods;
    }

    /** Each Pod's ADDED event in protobuf, without the length that frames it. */
    List<byte[]> protobufEvents(int count) throws IOException {
        List<byte[]> events = new ArrayList<>();
        try (var frames = new DataInputStream(open(ALL_PODS, PROTOBUF).getInputStream())) {
            while (events.size() < count) {
                events.add(frames.readNBytes(frames.readInt()));
            }
        }
        return events;
    }

    private HttpsURLConnection open(String uri, String accept) throws IOException {
        var connection = (HttpsURLConnection) server.resolve(uri).toURL().openConnection();
        connection.setSSLSocketFactory(tls);
        connection.setRequestProperty("Accept", accept);
        return connection;
    }
}
