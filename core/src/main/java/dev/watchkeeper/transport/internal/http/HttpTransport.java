package dev.watchkeeper.transport.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.auth.Credentials;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.SSLHandshakeException;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.EntityTemplate;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.jspecify.annotations.Nullable;

/** Authenticated HTTP/1.1, with a connection for each request under way. */
public final class HttpTransport implements Transport {
    /** A body this small fits the socket's buffer, so sending it cannot block. */
    private static final int PIECE = 16 << 10;

    private final Cluster cluster;
    private final URI uri;
    private final Scheduler scheduler;
    private final Credentials credentials;
    private final Connections connections;

    public HttpTransport(Cluster cluster, Scheduler scheduler) {
        this.cluster = cluster;
        this.scheduler = scheduler;
        uri = address(cluster);
        credentials = new Credentials(cluster.config(), scheduler);
        connections = new Connections(cluster.config(), uri, scheduler.clock());
    }

    public static URI address(Cluster cluster) {
        String url = cluster.config().getMasterUrl().replaceFirst("/+$", "");
        URI uri = URI.create(url.contains("://") ? url : "https://" + url);
        if (uri.getHost() == null) {
            throw new IllegalArgumentException("the server's address has no valid host name");
        }
        return uri;
    }

    /** The certificate authority that the server is checked against, as configured. */
    public static String authority(Cluster cluster) {
        try {
            return Credentials.content(
                    cluster.config().getCaCertData(), cluster.config().getCaCertFile());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public Call send(Request request) {
        Duration timeout = requireNonNullElse(request.timeout(), cluster.stallTimeout());
        Credentials.Current current = null;
        Connections.Connection connection = null;
        try {
            current = credentials.get();
            ClassicHttpRequest http = encode(request, current);
            // A handler may keep a delete, and ask for its cause when the informer is long closed.
            connection = connections.take(
                    current.tls(), (int) timeout.toMillis(), request.accept().equals(Request.METADATA_LIST));
            request.guard().run();
            write(http, request.body(), connection, timeout);
            return new HttpCall(request, connection, scheduler.clock(), new Outcome(request, current, connection));
        } catch (IOException | HttpException e) {
            discard(connection);
            throw unanswered(request, current, e);
        } catch (RuntimeException e) {
            discard(connection);
            throw e;
        }
    }

    private void write(
            ClassicHttpRequest http, Request.@Nullable Body body, Connections.Connection connection, Duration timeout)
            throws IOException, HttpException {
        connection.http().sendRequestHeader(http);
        if (body != null) {
            http.setEntity(
                    body.bytes().length <= PIECE
                            ? new ByteArrayEntity(body.bytes(), null)
                            : new EntityTemplate(
                                    body.bytes().length,
                                    null,
                                    null,
                                    out -> writeInTime(body.bytes(), out, connection, timeout)));
            connection.http().sendRequestEntity(http);
        }
        connection.http().flush();
    }

    /** A socket has no timeout for writing, so a timer closes one that has stopped taking bytes. */
    private void writeInTime(byte[] bytes, OutputStream out, Connections.Connection connection, Duration timeout)
            throws IOException {
        var stalled = new AtomicBoolean();
        for (int from = 0; from < bytes.length; from += PIECE) {
            Future<?> timer = scheduler.schedule(timeout, () -> {
                stalled.set(true);
                discard(connection);
            });
            try {
                out.write(bytes, from, Math.min(PIECE, bytes.length - from));
                out.flush();
            } catch (IOException e) {
                throw stalled.get() ? new SocketTimeoutException() : e;
            } finally {
                timer.cancel(false);
            }
        }
    }

    private ClassicHttpRequest encode(Request request, Credentials.Current current) {
        Config config = cluster.config();
        var http = new BasicClassicHttpRequest(request.method(), null, null, uri.getRawPath() + request.path());
        http.setHeader("Host", host());
        http.setHeader("User-Agent", "watchkeeper");
        request.headers().forEach((name, value) -> http.setHeader(name, Text.line(value, 8192)));
        http.setHeader("Accept", request.accept());
        // An event that comes by itself gains little, and so does a link to this machine.
        if (!request.isWatch()
                || (request.path().contains("sendInitialEvents=true")
                        && !uri.getHost().matches("(?i)localhost|127\\.[\\d.]+|\\[::1]"))) {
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
                        .forEach((name, values) -> values.forEach(value -> http.addHeader(
                                "Impersonate-Extra-"
                                        + URLEncoder.encode(name, UTF_8).replace("+", "%20"),
                                value)));
            }
        }
        if (config.getCustomHeaders() != null) {
            config.getCustomHeaders().forEach(http::setHeader);
        }
        Request.Body body = request.body();
        if (body != null) {
            http.setHeader("Content-Type", body.contentType());
            http.setHeader("Content-Length", body.bytes().length);
        }
        return http;
    }

    private String host() {
        return uri.getHost() + (uri.getPort() > 0 ? ":" + uri.getPort() : "");
    }

    private ApiException unanswered(Request request, Credentials.@Nullable Current used, Exception cause) {
        if (!Thread.currentThread().isInterrupted()) {
            connections.discardIdle();
            if (used != null && cause instanceof SSLHandshakeException) {
                try {
                    credentials.renew(used);
                } catch (IOException e) {
                    cause.addSuppressed(e);
                }
            }
        }
        return Failures.unanswered(request, host(), cause);
    }

    private void discard(Connections.@Nullable Connection connection) {
        if (connection != null) {
            connections.discard(connection.socket());
        }
    }

    private final class Outcome implements HttpCall.Listener {
        private final Request request;
        private final Credentials.Current presented;
        private final Connections.Connection connection;

        Outcome(Request request, Credentials.Current presented, Connections.Connection connection) {
            this.request = request;
            this.presented = presented;
            this.connection = connection;
        }

        @Override
        public boolean unauthenticated() throws IOException {
            return credentials.renew(presented);
        }

        @Override
        public ApiException broken(Exception cause) {
            return unanswered(request, presented, cause);
        }

        @Override
        public void finished(boolean reusable) {
            if (reusable) {
                connections.giveBack(connection);
            } else {
                discard(connection);
            }
        }
    }

    @Override
    public void close() {
        connections.close();
    }
}
