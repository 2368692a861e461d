package dev.watchkeeper.transport.internal.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Reads one answer from its connection. */
final class HttpCall implements Call {
    /** A refusal can quote the whole object, and gives its reason after that. */
    private static final int MAX_ERROR_BODY = 8 << 20;

    private static final Pattern WARNING = Pattern.compile("299 \\S+ \"((?:[^\"\\\\]++|\\\\.)*+)\"");

    /** What the transport has to know of how a call went. */
    interface Listener {
        /** The server did not know who we are. Says whether there are now other credentials to try. */
        boolean unauthenticated() throws IOException;

        ApiException broken(Exception cause);

        void finished(boolean reusable);
    }

    private final Request request;
    private final Connections.Connection connection;
    private final Clock clock;
    private final Listener listener;
    private @Nullable ClassicHttpResponse response;
    private boolean reusable;
    private boolean renewed;
    private boolean abandoned;

    HttpCall(Request request, Connections.Connection connection, Clock clock, Listener listener) {
        this.request = request;
        this.connection = connection;
        this.clock = clock;
        this.listener = listener;
    }

    @Override
    public int status() {
        return response().getCode();
    }

    private ClassicHttpResponse response() {
        if (response != null) {
            return response;
        }
        try {
            ClassicHttpResponse received = connection.http().receiveResponseHeader();
            if (received == null) {
                throw new EOFException("the server closed the connection");
            }
            if (received.getCode() != 204) {
                connection.http().receiveResponseEntity(received);
            }
            response = received;
            return received;
        } catch (IOException | HttpException e) {
            throw listener.broken(e);
        }
    }

    @Override
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>(0);
        for (Header header : response().getHeaders("Warning")) {
            Matcher warning = WARNING.matcher(new String(header.getValue().getBytes(ISO_8859_1), UTF_8));
            while (warning.find()) {
                warnings.add(Text.line(warning.group(1).replaceAll("\\\\(.)", "$1"), 2000));
            }
        }
        return warnings;
    }

    @Override
    public <R> R read(Reader<R> reader) {
        HttpEntity entity = response().getEntity();
        try {
            InputStream wire = entity == null ? InputStream.nullInputStream() : entity.getContent();
            InputStream body = "gzip".equals(header("Content-Encoding")) ? new Unzipped(wire) : wire;
            try {
                if (status() / 100 != 2) {
                    throw refusal(body, wire);
                }
                R result = reader.read(body);
                reusable = !abandoned && finished(body, wire);
                return result;
            } finally {
                if (body instanceof Unzipped unzipped) {
                    unzipped.release();
                }
            }
        } catch (IOException | JacksonException e) {
            throw listener.broken(e);
        }
    }

    private ApiException refusal(InputStream body, InputStream wire) throws IOException {
        int code = status();
        ApiException refusal = Failures.answered(
                request, code, body.readNBytes(MAX_ERROR_BODY), Failures.retryAfter(header("Retry-After"), clock));
        // A client certificate that the server cannot use makes the request anonymous, not unauthorised.
        boolean unknown = code == 401 || (code == 403 && Text.of(refusal).contains("system:anonymous"));
        reusable = code < 500 && !unknown && finished(body, wire);
        try {
            renewed = unknown && listener.unauthenticated();
        } catch (IOException e) {
            return new ApiException(code, refusal.reason(), Text.of(refusal) + ", and we " + Text.of(e), Duration.ZERO);
        }
        return refusal;
    }

    @Override
    public void abandon() {
        abandoned = true;
    }

    @Override
    public boolean hasNewCredentials() {
        return renewed;
    }

    /** Reading to the end also checks gzip's checksum and the last chunk. */
    private boolean finished(InputStream body, InputStream wire) throws IOException {
        int next = body.read();
        while (next == '\n' || next == ' ' || next == '\r') {
            next = body.read();
        }
        return next < 0 && wire.read() < 0 && !"close".equalsIgnoreCase(header("Connection"));
    }

    private @Nullable String header(String name) {
        Header header = response().getFirstHeader(name);
        return header == null ? null : header.getValue();
    }

    @Override
    public void close() {
        listener.finished(reusable);
    }
}
