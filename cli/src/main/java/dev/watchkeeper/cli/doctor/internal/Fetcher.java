package dev.watchkeeper.cli.doctor.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cli.io.internal.TextFiles;
import dev.watchkeeper.parts.internal.page.StatusServer;
import dev.watchkeeper.pki.internal.PemKeys;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOFunction;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Asks an operator. It follows no redirect, so a token goes only where the user sent it. */
public final class Fetcher {
    private static final Duration PATIENCE = Duration.ofSeconds(40);

    private static final int LARGEST_JSON = 16 << 20;

    private final @Nullable String token;
    private final HttpClient http;

    public Fetcher(@Nullable Path tokenFile, @Nullable Path authority) throws IOException {
        token = tokenFile == null
                ? null
                : TextFiles.decode(Files.readAllBytes(tokenFile)).strip();
        if (token != null && !token.matches("[!-~]+")) {
            throw new IOException(tokenFile + " does not hold one token");
        }
        HttpClient.Builder client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(Duration.ofSeconds(10));
        if (authority != null) {
            client.sslContext(PemKeys.trusting(TextFiles.decode(Files.readAllBytes(authority)), authority.toString()));
        }
        http = client.build();
    }

    /** Without a scheme, HTTP is meant. */
    public static URI address(String typed) {
        URI uri = URI.create(typed.contains("://") ? typed : "http://" + typed);
        if (uri.getHost() == null || !uri.getScheme().matches("(?i)https?")) {
            throw new IllegalArgumentException("an operator's address is like http://127.0.0.1:8080");
        }
        return uri;
    }

    public JsonNode json(URI uri) throws IOException {
        return json(uri, HttpRequest.newBuilder(uri));
    }

    public JsonNode post(URI uri) throws IOException {
        return json(
                uri,
                HttpRequest.newBuilder(uri)
                        .header(StatusServer.COMMAND_HEADER, "true")
                        .POST(HttpRequest.BodyPublishers.noBody()));
    }

    private JsonNode json(URI uri, HttpRequest.Builder request) throws IOException {
        try {
            return send(uri, request, in -> Json.tree(in.readNBytes(LARGEST_JSON)));
        } catch (JacksonException e) {
            throw new IOException(shown(uri) + " did not answer with JSON", e);
        }
    }

    <V> V get(URI uri, IOFunction<InputStream, V> reader) throws IOException {
        return send(uri, HttpRequest.newBuilder(uri), reader);
    }

    private <V> V send(URI uri, HttpRequest.Builder request, IOFunction<InputStream, V> reader) throws IOException {
        request.header("Accept", "text/plain").timeout(PATIENCE);
        if (token != null) {
            if (!uri.getScheme().equalsIgnoreCase("https")
                    && !uri.getHost().matches("(?i)localhost|127(\\.\\d+){3}|\\[::1]")) {
                throw new IOException("a token is sent only over https, or to this machine");
            }
            request.header("Authorization", "Bearer " + token);
        }
        HttpResponse<InputStream> response;
        try {
            response = http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (InterruptedException e) {
            throw new InterruptedIOException("interrupted");
        } catch (IOException e) {
            throw new IOException(
                    "cannot reach " + shown(uri) + ": " + requireNonNullElse(e.getMessage(), "no connection")
                            + (e instanceof SSLException ? "; --cacert names the authority of its certificate" : ""),
                    e);
        }
        try (InputStream in = response.body()) {
            requireSuccess(uri, response.statusCode());
            // The request's timeout ends with the headers.
            CompletableFuture.delayedExecutor(PATIENCE.toSeconds(), TimeUnit.SECONDS)
                    .execute(() -> IOUtils.closeQuietly(in));
            return reader.apply(in);
        }
    }

    private void requireSuccess(URI uri, int code) throws IOException {
        if (code != 200) {
            throw new IOException(shown(uri) + " answered " + code
                    + (code != 401 && code != 403
                            ? ""
                            : !uri.getPath().endsWith("metrics")
                                    ? "; the status page answers on loopback, so use kubectl port-forward"
                                    : token == null
                                            ? "; give --token-file"
                                            : "; the token's account needs get on the non-resource URL /metrics"));
        }
    }

    static String shown(URI uri) {
        return uri.getHost() + (uri.getPort() < 0 ? "" : ":" + uri.getPort()) + uri.getPath();
    }
}
