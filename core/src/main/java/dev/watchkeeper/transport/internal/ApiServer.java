package dev.watchkeeper.transport.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.function.BiFunction;
import javax.net.ssl.SSLHandshakeException;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The way to one API server: authenticated, rate-limited, measured. Thread-safe, and without threads of its own. */
public final class ApiServer implements AutoCloseable {
    private static final int ATTEMPTS = 3;
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(2);

    private final Cluster cluster;
    private final URI uri;
    private final Credentials credentials;
    private final Connections connections;
    private final @Nullable TokenBucket limiter;
    private final Traffic traffic;
    private final Discovery discovery;

    public ApiServer(Cluster cluster, Traffic traffic) {
        this.cluster = cluster;
        this.traffic = traffic;
        uri = address(cluster);
        credentials = new Credentials(cluster.config());
        connections = new Connections(cluster.config(), uri);
        limiter = cluster.requestsPerSecond() > 0
                ? new TokenBucket(cluster.requestsPerSecond(), cluster.burst(), System::nanoTime)
                : null;
        discovery = new Discovery(request -> call(request, (code, body) -> body), traffic, System::nanoTime);
    }

    public static URI address(Cluster cluster) {
        String url = cluster.config().getMasterUrl().replaceFirst("/+$", "");
        URI uri = URI.create(url.contains("://") ? url : "https://" + url);
        if (uri.getHost() == null) {
            throw new IllegalArgumentException("the server's address has no valid host name");
        }
        return uri;
    }

    public Cluster cluster() {
        return cluster;
    }

    public Discovery discovery() {
        return discovery;
    }

    Traffic traffic() {
        return traffic;
    }

    /** The certificate authority that the server is checked against, as configured. */
    public String authority() {
        try {
            return Credentials.content(
                    cluster.config().getCaCertData(), cluster.config().getCaCertFile());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public JsonNode tree(Request request) {
        return call(request, (code, body) -> Json.tree(body));
    }

    /**
     * Makes a request and reads its whole answer. Only what is safe is tried again: a read that found its connection
     * dead, and anything that the server turned away unprocessed.
     */
    public <R> R call(Request request, BiFunction<Integer, byte[], R> parser) {
        for (int attempt = 1; ; attempt++) {
            Call call = send(request);
            try (call) {
                return call.read(body -> parser.apply(call.code(), whole(body)));
            } catch (ApiException e) {
                if (attempt == ATTEMPTS || !worthRepeating(request, call, e)) {
                    throw e;
                }
            }
        }
    }

    private boolean worthRepeating(Request request, Call call, ApiException failure) {
        if (failure.code() == 429 && request.limited() && failure.retryAfter().compareTo(LONGEST_PAUSE) <= 0) {
            pause(request, Math.max(failure.retryAfter().toNanos(), 100_000_000));
            return true;
        }
        if (call.renewed()) {
            return true;
        }
        return call.code() == 0
                && request.method().equals("GET")
                && !Failures.isStall(failure)
                && !Thread.currentThread().isInterrupted();
    }

    /** Reloads credentials that were refused, and says whether they have changed. */
    boolean renew(Credentials.Current refused) {
        try {
            return credentials.renew(refused);
        } catch (IOException e) {
            return false;
        }
    }

    private static byte[] whole(InputStream body) throws IOException {
        byte[] bytes = body.readNBytes(JsonScanner.MAX_OBJECT_BYTES + 1);
        if (bytes.length > JsonScanner.MAX_OBJECT_BYTES) {
            throw JsonScanner.tooLarge();
        }
        return bytes;
    }

    /** Sends a request once. The caller reads and closes the result. */
    public Call send(Request request) {
        if (limiter != null && request.limited()) {
            long wait = limiter.reserve();
            pause(request, wait);
            traffic.throttled(request.method(), wait);
        }
        Credentials.Current current = null;
        Connections.Connection connection = null;
        long start = System.nanoTime();
        try {
            current = credentials.get();
            ClassicHttpRequest http = encode(request, current);
            connection =
                    connections.take(current.tls(), (int) requireNonNullElse(request.timeout(), cluster.stallTimeout())
                            .toMillis());
            request.guard().run();
            connection.http().sendRequestHeader(http);
            if (http.getEntity() != null) {
                connection.http().sendRequestEntity(http);
            }
            connection.http().flush();
            return new Call(this, request, current, connection);
        } catch (IOException | HttpException e) {
            if (connection != null) {
                release(connection, false);
            }
            traffic.answered(request.method(), 0, System.nanoTime() - start, request.isWatch());
            throw unanswered(request, current, e);
        } catch (RuntimeException e) {
            if (connection != null) {
                release(connection, false);
            }
            throw e;
        }
    }

    private ClassicHttpRequest encode(Request request, Credentials.Current current) {
        Config config = cluster.config();
        var http = new BasicClassicHttpRequest(request.method(), null, null, uri.getRawPath() + request.path());
        http.setHeader("Host", uri.getHost() + (uri.getPort() > 0 ? ":" + uri.getPort() : ""));
        http.setHeader("User-Agent", "watchkeeper");
        http.setHeader("Accept", request.accept());
        if (!request.isWatch()) {
            http.setHeader("Accept-Encoding", "gzip");
        }
        String authorization = credentials.authorization(current);
        if (authorization != null) {
            http.setHeader("Authorization", authorization);
        }
        if (config.getImpersonateUsername() != null) {
            http.setHeader("Impersonate-User", config.getImpersonateUsername());
            for (String group : requireNonNullElse(config.getImpersonateGroups(), new String[0])) {
                http.addHeader("Impersonate-Group", group);
            }
            if (config.getImpersonateExtras() != null) {
                config.getImpersonateExtras()
                        .forEach((name, values) -> values.forEach(
                                value -> http.addHeader("Impersonate-Extra-" + URLEncoder.encode(name, UTF_8), value)));
            }
        }
        if (config.getCustomHeaders() != null) {
            config.getCustomHeaders().forEach(http::setHeader);
        }
        Request.Body body = request.body();
        if (body != null) {
            byte[] bytes = Json.bytes(body.json());
            http.setHeader("Content-Type", body.contentType());
            http.setHeader("Content-Length", bytes.length);
            http.setEntity(new ByteArrayEntity(bytes, null));
        }
        return http;
    }

    ApiException unanswered(Request request, Credentials.@Nullable Current used, Exception cause) {
        if (!Thread.currentThread().isInterrupted()) {
            connections.discardIdle();
            if (used != null && cause instanceof SSLHandshakeException) {
                renew(used);
            }
        }
        return Failures.unanswered(request, uri.getHost() + (uri.getPort() > 0 ? ":" + uri.getPort() : ""), cause);
    }

    void release(Connections.Connection connection, boolean reusable) {
        if (reusable) {
            connections.giveBack(connection);
        } else {
            connections.discard(connection.socket());
        }
    }

    private void pause(Request request, long nanos) {
        try {
            NANOSECONDS.sleep(nanos);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw Failures.unanswered(request, uri.getHost(), e);
        }
    }

    @Override
    public void close() {
        connections.close();
    }
}
