package dev.watchkeeper.parts.internal.http;

import dev.watchkeeper.runtime.internal.Clock;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpServerConnection;
import org.apache.hc.core5.http.impl.io.HttpService;
import org.apache.hc.core5.http.impl.io.SocketHolder;
import org.apache.hc.core5.http.protocol.HttpCoreContext;
import org.apache.hc.core5.io.Closer;
import org.apache.hc.core5.util.Timeout;
import org.jspecify.annotations.Nullable;

/** A client's socket, with the limits on its time and on what it sends. One thread has it at a time. */
final class Connection {
    /** For a client to send its request, or the next piece of a large one, and again to read the answer. */
    static final Duration TRANSFER_TIME = Duration.ofSeconds(10);

    private static final Duration WHOLE_TRANSFER_TIME = Duration.ofMinutes(1);
    private static final Duration WORK_TIME = Duration.ofSeconds(40);

    /** The bytes that are read before a handler must want more. It bounds headers, trailers and unwanted bodies. */
    private static final int ALLOWANCE = 400 << 10;

    private static final Http1Config LIMITS = Http1Config.custom()
            .setMaxHeaderCount(200)
            .setMaxLineLength(ALLOWANCE)
            .build();

    /** What a connection is doing, when it began to, and when it last got on. */
    private record Phase(boolean working, long began, long since) {}

    final SocketChannel channel;
    private final Clock clock;
    private volatile Phase phase;
    private @Nullable Socket socket;
    private long received;

    /** Kept between requests only if it has read into the next, so an idle client holds none of its buffers. */
    private @Nullable Wire ahead;

    Connection(SocketChannel channel, Clock clock) {
        this.channel = channel;
        this.clock = clock;
        phase = new Phase(false, clock.nanos(), clock.nanos());
    }

    void awaitRequest(Selector selector) {
        try {
            enter(false);
            // The selector cannot see a request that is in a buffer already. That one needs only room for its answer.
            channel.configureBlocking(false)
                    .register(selector, ahead == null ? SelectionKey.OP_READ : SelectionKey.OP_WRITE, this);
        } catch (IOException e) {
            close();
        }
    }

    /** Answers one request, and says whether another may follow. */
    boolean serve(HttpService service, @Nullable RotatingKeys keys) throws IOException, HttpException {
        channel.configureBlocking(true);
        if (socket == null) {
            Socket plain = channel.socket();
            plain.setTcpNoDelay(true);
            socket = keys == null ? plain : keys.current().getSocketFactory().createSocket(plain, null, true);
        }
        Wire wire = ahead == null ? new Wire(socket) : ahead;
        service.handleRequest(wire, HttpCoreContext.create());
        ahead = wire.isOpen() && wire.isDataAvailable(Timeout.ONE_MILLISECOND) ? wire : null;
        return wire.isOpen();
    }

    boolean wasServed() {
        return socket != null;
    }

    void enter(boolean working) {
        received = 0;
        phase = new Phase(working, clock.nanos(), clock.nanos());
    }

    void progressed() {
        received = 0;
        phase = new Phase(phase.working(), phase.began(), clock.nanos());
    }

    boolean isOverdue(Duration patience) {
        Phase now = phase;
        return clock.since(now.since()).compareTo(now.working() ? WORK_TIME : patience) > 0
                || clock.since(now.began()).compareTo(WHOLE_TRANSFER_TIME) > 0;
    }

    /** Never blocks, as it says no goodbye in TLS. */
    void close() {
        Closer.closeQuietly(channel);
    }

    private final class Wire extends DefaultBHttpServerConnection {
        Wire(Socket socket) throws IOException {
            super(null, LIMITS);
            bind(new SocketHolder(socket) {
                @Override
                protected InputStream getInputStream(Socket from) throws IOException {
                    return metered(from.getInputStream());
                }
            });
        }
    }

    private InputStream metered(InputStream source) {
        return new FilterInputStream(source) {
            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
                if (received > ALLOWANCE) {
                    throw new IOException("the client has sent more than was wanted");
                }
                int count = in.read(into, offset, length);
                received += count;
                return count;
            }
        };
    }
}
