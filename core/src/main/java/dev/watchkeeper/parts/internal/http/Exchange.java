package dev.watchkeeper.parts.internal.http;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.URI;
import java.util.function.Supplier;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.ProtocolException;
import org.apache.hc.core5.http.io.HttpServerRequestHandler.ResponseTrigger;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.message.BasicClassicHttpResponse;
import org.jspecify.annotations.Nullable;

/** One request and its answer, for the thread that serves it. */
public final class Exchange {
    private final ClassicHttpRequest request;
    private final URI uri;
    private final ResponseTrigger trigger;
    private final Connection connection;
    private final ClassicHttpResponse response = new BasicClassicHttpResponse(200);

    Exchange(ClassicHttpRequest request, ResponseTrigger trigger, Connection connection) throws ProtocolException {
        this.request = request;
        this.trigger = trigger;
        this.connection = connection;
        try {
            uri = URI.create(request.getPath());
        } catch (IllegalArgumentException e) {
            throw new ProtocolException("the path is malformed", e);
        }
        if (!uri.getPath().startsWith("/")) {
            throw new ProtocolException("the path is not absolute");
        }
        if (request.containsHeader("Transfer-Encoding") && request.containsHeader("Content-Length")) {
            throw new ProtocolException("the body has two lengths");
        }
    }

    public String method() {
        return request.getMethod();
    }

    public URI uri() {
        return uri;
    }

    public InetAddress from() {
        return connection.channel.socket().getInetAddress();
    }

    public InetAddress to() {
        return connection.channel.socket().getLocalAddress();
    }

    public @Nullable String header(String name) {
        Header first = request.getFirstHeader(name);
        return first == null ? null : first.getValue();
    }

    /** Whoever reads a large one calls {@link #progressed()} after each piece. */
    public InputStream body() throws IOException {
        return request.getEntity() == null
                ? InputStream.nullInputStream()
                : request.getEntity().getContent();
    }

    /** Notes that a piece of the body was wanted and has arrived, which renews the client's time and allowance. */
    public void progressed() {
        connection.progressed();
    }

    /** Runs the request's own work, during which it does not give way to others. */
    public <V> V work(Supplier<V> work) {
        connection.enter(true);
        try {
            return work.get();
        } finally {
            connection.enter(false);
        }
    }

    /** Sets a header of the answer. */
    public void set(String header, String value) {
        response.setHeader(header, value);
    }

    public void send(int code, byte[] body) throws IOException {
        send(code, new ByteArrayEntity(body, null));
    }

    public void send(int code, HttpEntity body) throws IOException {
        response.setCode(code);
        response.setEntity(body);
        try {
            trigger.submitResponse(response);
        } catch (HttpException e) {
            throw new IOException(e);
        }
    }
}
