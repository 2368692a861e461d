package dev.watchkeeper.cli.explore.internal;

import dev.watchkeeper.testkit.internal.run.ApiPath;
import dev.watchkeeper.testkit.internal.run.Front;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import org.apache.commons.io.IOUtils;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpServerConnection;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.EntityTemplate;
import org.apache.hc.core5.http.message.BasicClassicHttpResponse;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.node.ObjectNode;

/** The address in the operator's kubeconfig. It carries each request to the {@link Front} of the life that sent it. */
final class HttpsFront implements Closeable {
    /** The API server takes less. */
    private static final int MOST_BYTES = 4 << 20;

    private final ServerSocket listener = new ServerSocket(0, 256, InetAddress.getLoopbackAddress());
    private final SSLSocketFactory tls;
    private final Map<Thread, Socket> connections = new ConcurrentHashMap<>();
    private volatile @Nullable Traffic traffic;

    HttpsFront(SSLContext context) throws IOException {
        tls = context.getSocketFactory();
        daemon(this::accept).start();
    }

    String url() {
        return "https://127.0.0.1:" + listener.getLocalPort();
    }

    /** Ends the connections of the life before. */
    void serve(@Nullable Traffic next) {
        traffic = next;
        connections.forEach((thread, socket) -> {
            IOUtils.closeQuietly(socket);
            thread.interrupt();
        });
    }

    private void accept() {
        try {
            while (true) {
                Socket socket = listener.accept();
                Thread thread = daemon(() -> converse(socket));
                connections.put(thread, socket);
                thread.start();
            }
        } catch (IOException closed) {
            serve(null);
        }
    }

    private void converse(Socket plain) {
        try (plain;
                var connection = new DefaultBHttpServerConnection("https", Http1Config.DEFAULT)) {
            plain.setTcpNoDelay(true);
            Socket socket = tls.createSocket(plain, null, true);
            connection.bind(socket);
            for (ClassicHttpRequest http = connection.receiveRequestHeader();
                    http != null;
                    http = connection.receiveRequestHeader()) {
                Traffic life = traffic;
                connection.receiveRequestEntity(http);
                Request request = requestOf(http);
                ApiPath path = ApiPath.of(request.path());
                if (life == null || !life.admits(header(http, "Authorization"))) {
                    refuse(connection, new ApiException(401, "Unauthorized", "Unauthorized", Duration.ZERO));
                } else if (path != null
                        && path.subresource().matches("exec|attach")
                        && http.containsHeader("Upgrade")) {
                    life.noteCommand(path);
                    Exec.succeed(http, path.query(), socket);
                    return;
                } else if (path != null && path.subresource().matches("(proxy|portforward)(/.*)?")) {
                    refuse(
                            connection,
                            new ApiException(
                                    503, "ServiceUnavailable", "no container runs in an exploration", Duration.ZERO));
                } else if (http.containsHeader("Upgrade")
                        || (path != null && path.subresource().equals("log"))) {
                    // After this answer to a WebSocket, fabric8 watches over plain HTTP.
                    respond(connection, 200, new ByteArrayEntity(new byte[0], ContentType.TEXT_PLAIN));
                } else {
                    forward(connection, life, request, path != null && path.isWatch());
                }
            }
        } catch (IOException | HttpException | ApiException | IllegalArgumentException | Front.Crashed ended) {
            LoggerFactory.getLogger(HttpsFront.class).debug("A connection of the operator has ended", ended);
        } finally {
            connections.remove(Thread.currentThread());
        }
    }

    /** A body goes on as it is, protobuf too. The answer is JSON, which every client reads. */
    private static Request requestOf(ClassicHttpRequest http) throws IOException {
        byte[] body = http.getEntity() == null
                ? new byte[0]
                : http.getEntity().getContent().readNBytes(MOST_BYTES);
        String accept = Arrays.stream(header(http, "Accept").split(","))
                .map(String::strip)
                .filter(type -> type.startsWith(Request.JSON) && type.contains("as=PartialObjectMetadata"))
                .findFirst()
                .orElse(Request.JSON);
        return new Request(
                http.getMethod(),
                http.getPath(),
                accept,
                body.length == 0
                        ? null
                        : new Request.Body(
                                http.containsHeader("Content-Type") ? header(http, "Content-Type") : Request.JSON,
                                body),
                null,
                true,
                () -> {},
                warning -> {},
                Map.of());
    }

    static String header(ClassicHttpRequest http, String name) {
        return http.containsHeader(name) ? http.getFirstHeader(name).getValue() : "";
    }

    private static void forward(DefaultBHttpServerConnection connection, Traffic life, Request request, boolean watch)
            throws IOException, HttpException {
        Call call;
        try {
            call = life.send(request);
        } catch (ApiException e) {
            if (e.code() == 0) {
                throw e;
            }
            refuse(connection, e);
            return;
        }
        respond(
                connection,
                call.status(),
                !watch
                        ? new ByteArrayEntity(call.read(InputStream::readAllBytes), ContentType.create(Request.JSON))
                        : new EntityTemplate(
                                -1,
                                ContentType.create(Request.JSON),
                                null,
                                out -> call.read(events -> {
                                    byte[] piece = new byte[64 << 10];
                                    for (int count = events.read(piece); count >= 0; count = events.read(piece)) {
                                        life.noteActivity();
                                        out.write(piece, 0, count);
                                        out.flush();
                                    }
                                    return out;
                                })));
    }

    private static void refuse(DefaultBHttpServerConnection connection, ApiException refusal)
            throws IOException, HttpException {
        ObjectNode status = Json.object()
                .put("apiVersion", "v1")
                .put("kind", "Status")
                .put("status", "Failure")
                .put("code", refusal.code())
                .put("reason", refusal.reason())
                .put("message", Failures.serverMessage(refusal));
        status.putObject("metadata");
        status.putObject("details").set("causes", Json.treeOf(refusal.causes()));
        respond(connection, refusal.code(), new ByteArrayEntity(Json.bytes(status), ContentType.create(Request.JSON)));
    }

    private static void respond(DefaultBHttpServerConnection connection, int code, HttpEntity body)
            throws IOException, HttpException {
        var response = new BasicClassicHttpResponse(code);
        response.setHeader("Content-Type", body.getContentType());
        if (body.getContentLength() < 0) {
            response.setHeader("Transfer-Encoding", "chunked");
        } else {
            response.setHeader("Content-Length", body.getContentLength());
        }
        response.setEntity(body);
        connection.sendResponseHeader(response);
        connection.flush();
        connection.sendResponseEntity(response);
        connection.flush();
    }

    private static Thread daemon(Runnable task) {
        var thread = new Thread(task, "https-front");
        thread.setDaemon(true);
        return thread;
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
