package dev.watchkeeper.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.function.Predicate;
import javax.net.ssl.SSLSocketFactory;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;
import org.apache.hc.core5.http.impl.io.DefaultBHttpServerConnection;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.EntityTemplate;
import org.apache.hc.core5.http.message.BasicClassicHttpResponse;
import org.jspecify.annotations.Nullable;

/** One client's connection to a {@link FaultProxy}, and the proxy's own to the server. */
final class Relay {
    record Route(SSLSocketFactory asServer, SSLSocketFactory asClient, int port) {}

    private final FaultProxy proxy;
    private final Route route;
    private final Socket client;
    private final int number;
    private final DefaultBHttpServerConnection front = new DefaultBHttpServerConnection("https", Http1Config.DEFAULT);
    private @Nullable DefaultBHttpClientConnection back;
    private volatile @Nullable Socket server;
    private volatile FaultProxy.@Nullable Request latest;

    Relay(FaultProxy proxy, Route route, Socket client, int number) {
        this.proxy = proxy;
        this.route = route;
        this.client = client;
        this.number = number;
    }

    boolean carries(Predicate<FaultProxy.Request> matching) {
        FaultProxy.Request request = latest;
        return request != null && matching.test(request);
    }

    void run() {
        try {
            client.setTcpNoDelay(true);
            client.setSoLinger(true, 0);
            front.bind(route.asServer().createSocket(client, null, true));
            for (ClassicHttpRequest next = front.receiveRequestHeader();
                    next != null;
                    next = front.receiveRequestHeader()) {
                relay(next);
            }
        } catch (IOException | HttpException | InterruptedException ended) {
            // Either side has gone, or a fault has struck.
        } finally {
            close();
        }
    }

    private void relay(ClassicHttpRequest http) throws IOException, HttpException, InterruptedException {
        front.receiveRequestEntity(http);
        if (http.getEntity() != null) {
            http.setEntity(new ByteArrayEntity(http.getEntity().getContent().readAllBytes(), null));
        }
        var request = new FaultProxy.Request(http.getMethod(), http.getPath(), number);
        latest = request;
        proxy.note(request);
        Fault fault = proxy.faultFor(request, false);
        if (fault == null) {
            respond(forward(http), request, Long.MAX_VALUE);
            return;
        }
        switch (fault.type) {
            case STALL -> stall();
            case ANSWER -> {
                var answer = new BasicClassicHttpResponse((int) fault.amount);
                fault.headers.forEach(answer::setHeader);
                answer.setEntity(new ByteArrayEntity(fault.body.getBytes(UTF_8), null));
                respond(answer, request, Long.MAX_VALUE);
            }
            case DELAY -> {
                Thread.sleep(fault.amount);
                respond(forward(http), request, Long.MAX_VALUE);
            }
            case TRUNCATE -> {
                respond(forward(http), request, fault.amount);
                hangUpOnServer();
            }
            case LOSE_ANSWER -> {
                forward(http);
                throw new IOException("answer lost");
            }
            default -> throw new IOException("cut");
        }
    }

    private ClassicHttpResponse forward(ClassicHttpRequest http) throws IOException, HttpException {
        if (back == null) {
            var socket = new Socket(InetAddress.getLoopbackAddress(), route.port());
            socket.setTcpNoDelay(true);
            server = socket;
            back = new DefaultBHttpClientConnection(Http1Config.DEFAULT);
            back.bind(route.asClient().createSocket(socket, "127.0.0.1", route.port(), true));
        }
        back.sendRequestHeader(http);
        if (http.getEntity() != null) {
            back.sendRequestEntity(http);
        }
        back.flush();
        ClassicHttpResponse response = back.receiveResponseHeader();
        if (response == null) {
            throw new EOFException();
        }
        back.receiveResponseEntity(response);
        return response;
    }

    private void respond(ClassicHttpResponse source, FaultProxy.Request request, long limit)
            throws IOException, HttpException {
        var response = new BasicClassicHttpResponse(source.getCode());
        for (Header header : source.getHeaders()) {
            if (!header.getName().matches("(?i)content-length|transfer-encoding")) {
                response.addHeader(header);
            }
        }
        response.setHeader("Transfer-Encoding", "chunked");
        InputStream body = source.getEntity() == null
                ? InputStream.nullInputStream()
                : source.getEntity().getContent();
        response.setEntity(new EntityTemplate(-1, null, null, out -> {
            // Closing the stream would send the last chunk, and make a broken body look complete.
            try {
                pump(body, out, request, limit);
            } catch (IOException | InterruptedException e) {
                close();
                throw new IOException(e);
            }
        }));
        front.sendResponseHeader(response);
        front.flush();
        front.sendResponseEntity(response);
        front.flush();
    }

    private void pump(InputStream body, OutputStream out, FaultProxy.Request request, long limit)
            throws IOException, InterruptedException {
        byte[] piece = new byte[16 << 10];
        for (long left = limit; left > 0; ) {
            int count = body.read(piece, 0, (int) Math.min(piece.length, left));
            Fault fault = proxy.faultFor(request, true);
            while (fault != null && fault.type == Fault.Type.HOLD_BODY && !client.isClosed()) {
                Thread.sleep(10);
                fault = proxy.faultFor(request, true);
            }
            if (fault != null && fault.type == Fault.Type.STALL_BODY) {
                stall();
            }
            if (fault != null) {
                Thread.sleep(fault.amount);
            }
            if (count < 0) {
                return;
            }
            out.write(piece, 0, count);
            out.flush();
            left -= count;
        }
    }

    private void stall() throws IOException {
        client.getInputStream().transferTo(OutputStream.nullOutputStream());
        throw new EOFException("the client gave up");
    }

    private void hangUpOnServer() {
        shut(server);
        back = null;
    }

    void close() {
        shut(client);
        shut(server);
    }

    private static void shut(@Nullable Socket socket) {
        try {
            if (socket != null) {
                socket.close();
            }
        } catch (IOException ignored) {
            // It is closed as far as it can be.
        }
    }
}
