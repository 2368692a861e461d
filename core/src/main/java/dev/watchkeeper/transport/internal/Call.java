package dev.watchkeeper.transport.internal;

import dev.watchkeeper.transport.ApiException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** A request that has been sent. Its answer is awaited separately, so that the server can work meanwhile. */
public final class Call implements AutoCloseable {
    private static final int MAX_ERROR_BODY = 64 << 10;

    /** Reads a successful answer's body. */
    public interface Reader<R> {
        R read(InputStream body) throws IOException;
    }

    private final ApiServer server;
    private final Request request;
    private final Credentials.Current credentials;
    private final Connections.Connection connection;
    private final long sentAt = System.nanoTime();
    private int code;
    private boolean reusable;
    private boolean renewed;
    private boolean abandoned;

    Call(ApiServer server, Request request, Credentials.Current credentials, Connections.Connection connection) {
        this.server = server;
        this.request = request;
        this.credentials = credentials;
        this.connection = connection;
    }

    /** Waits for the answer and hands its body to {@code reader}, or throws an {@link ApiException}. */
    public <R> R read(Reader<R> reader) {
        try {
            ClassicHttpResponse response = awaitHeaders();
            HttpEntity entity = response.getEntity();
            InputStream wire = entity == null ? InputStream.nullInputStream() : entity.getContent();
            InputStream body = "gzip".equals(header(response, "Content-Encoding")) ? new Unzipped(wire) : wire;
            try {
                if (code / 100 != 2) {
                    ApiException refusal = Failures.answered(
                            request, code, body.readNBytes(MAX_ERROR_BODY), header(response, "Retry-After"));
                    // A client certificate that the server cannot use makes the request anonymous, not unauthorised.
                    boolean unknown =
                            code == 401 || (code == 403 && Text.of(refusal).contains("system:anonymous"));
                    reusable = code < 500 && !unknown && finished(response, body, wire);
                    renewed = unknown && server.renew(credentials);
                    throw refusal;
                }
                R result = reader.read(body);
                reusable = !abandoned && finished(response, body, wire);
                return result;
            } finally {
                if (body instanceof Unzipped unzipped) {
                    unzipped.release();
                }
            }
        } catch (IOException | HttpException | JacksonException e) {
            throw server.unanswered(request, credentials, e);
        }
    }

    /** Lets a reader return before the end of the body, at the price of the connection. */
    public void abandon() {
        abandoned = true;
    }

    /** The status of the answer, once it has been read. */
    public int code() {
        return code;
    }

    /** Whether the credentials were refused, and others have been found since. */
    boolean renewed() {
        return renewed;
    }

    private ClassicHttpResponse awaitHeaders() throws IOException, HttpException {
        try {
            ClassicHttpResponse response = connection.http().receiveResponseHeader();
            if (response == null) {
                throw new EOFException("the server closed the connection");
            }
            code = response.getCode();
            if (code != 204) {
                connection.http().receiveResponseEntity(response);
            }
            return response;
        } finally {
            server.traffic().answered(request.method(), code, System.nanoTime() - sentAt, request.isWatch());
        }
    }

    /** Reading to the end also checks gzip's checksum and the last chunk. */
    private boolean finished(ClassicHttpResponse response, InputStream body, InputStream wire) throws IOException {

        int next = body.read();
        while (next == '\n' || next == ' ' || next == '\r') {
            next = body.read();
        }
        return next < 0 && wire.read() < 0 && keepsAlive(response);
    }

    private static boolean keepsAlive(ClassicHttpResponse response) {
        return !"close".equalsIgnoreCase(header(response, "Connection"));
    }

    private static @Nullable String header(ClassicHttpResponse response, String name) {
        Header header = response.getFirstHeader(name);
        return header == null ? null : header.getValue();
    }

    @Override
    public void close() {
        server.release(connection, reusable);
    }

    /** Closing the stream would drain the connection; this frees only the inflater. */
    private static final class Unzipped extends GZIPInputStream {
        Unzipped(InputStream wire) throws IOException {
            super(wire, 16 << 10);
        }

        void release() {
            inf.end();
        }
    }
}
