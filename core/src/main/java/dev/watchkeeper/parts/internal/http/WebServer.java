package dev.watchkeeper.parts.internal.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpVersion;
import org.apache.hc.core5.http.impl.io.HttpService;
import org.apache.hc.core5.http.io.HttpServerRequestHandler;
import org.apache.hc.core5.http.message.BasicClassicHttpResponse;
import org.apache.hc.core5.http.protocol.DefaultHttpProcessor;
import org.apache.hc.core5.http.protocol.HttpProcessor;
import org.apache.hc.core5.http.protocol.ResponseContent;
import org.apache.hc.core5.http.protocol.ResponseDate;
import org.apache.hc.core5.io.Closer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves HTTP/1.1 on a bounded number of threads, each request for a bounded time. A connection has a thread only from
 * a request's first byte to its answer's last, and an interrupt closes it. When requests are waiting, those that are
 * merely slow to send or to read give way, and the newest goes first, so a probe gets through a crowd.
 */
public final class WebServer implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(WebServer.class);
    private static final HttpProcessor HEADERS = new DefaultHttpProcessor(new ResponseDate(), new ResponseContent());
    private static final int MOST_WAITING = 1024;
    private static final int MOST_KEPT_ALIVE = 200;
    private static final Duration IDLE_TIME = Duration.ofSeconds(30);
    private static final Duration CHECK = Duration.ofMillis(50);

    /** Sends one answer. If it throws, the connection is closed. */
    public interface Handler {
        void handle(Exchange exchange) throws IOException;
    }

    private final ServerSocketChannel listener;
    private final Selector selector;
    private final InetSocketAddress address;
    private final @Nullable RotatingKeys keys;
    private final int threads;
    private final Duration patienceWhenBusy;
    private final Scheduler scheduler;
    private final ThrottledLog failures;
    private volatile Scheduler.@Nullable Task acceptor;
    private volatile int keptAlive;

    @GuardedBy("this")
    private final Deque<Connection> waiting = new ArrayDeque<>();

    @GuardedBy("this")
    private final Map<Thread, Connection> running = new LinkedHashMap<>();

    /** Answered, and on their way back to the selector. */
    @GuardedBy("this")
    private final Deque<Connection> resting = new ArrayDeque<>();

    @GuardedBy("this")
    private int started;

    @GuardedBy("this")
    private long checkedAt;

    /** Binds the port. With keys, it speaks TLS. */
    public WebServer(
            InetSocketAddress at,
            @Nullable RotatingKeys keys,
            int threads,
            Duration patienceWhenBusy,
            Scheduler scheduler) {
        this.keys = keys;
        this.threads = threads;
        this.patienceWhenBusy = patienceWhenBusy;
        this.scheduler = scheduler;
        failures = new ThrottledLog(log, scheduler.clock());
        checkedAt = scheduler.clock().nanos();
        ServerSocketChannel opened = null;
        try {
            listener = opened = ServerSocketChannel.open();
            listener.socket().bind(at, MOST_WAITING);
            listener.configureBlocking(false);
            address = (InetSocketAddress) listener.socket().getLocalSocketAddress();
            selector = Selector.open();
            listener.register(selector, SelectionKey.OP_ACCEPT);
        } catch (IOException e) {
            Closer.closeQuietly(opened);
            throw new UncheckedIOException(
                    "cannot listen on " + at.getHostString() + ":" + at.getPort() + ": " + e.getMessage(), e);
        }
    }

    public void start(Handler handler) {
        acceptor = scheduler.loop("http-" + address.getPort(), () -> select(handler));
    }

    public InetSocketAddress address() {
        return address;
    }

    /** A liveness check. The loop outlives an Error, unless reporting it fails too, as when the heap is full. */
    public Optional<String> death() {
        return Optional.ofNullable(acceptor)
                .filter(loop -> loop.await(Deadline.after(scheduler.clock(), Duration.ZERO)) && selector.isOpen())
                .map(loop -> "the thread that accepts its connections has died");
    }

    private @Nullable Duration select(Handler handler) {
        try {
            selector.select(isBusy() ? CHECK.toMillis() : 1000);
            dispatch(handler);
            return Duration.ZERO;
        } catch (IOException e) {
            failures.warn("Cannot accept a connection", e);
            return CHECK;
        } catch (ClosedSelectorException e) {
            return null;
        }
    }

    private synchronized boolean isBusy() {
        return started > 0;
    }

    private synchronized void dispatch(Handler handler) throws IOException {
        // A channel can be registered again only once a selection has followed the cancelling of its key.
        resting.forEach(connection -> connection.awaitRequest(selector));
        resting.clear();
        dropOverdue();
        for (SelectionKey key : selector.selectedKeys()) {
            if (key.isValid() && key.attachment() instanceof Connection ready) {
                key.cancel();
                enqueue(ready, handler);
            }
        }
        selector.selectedKeys().clear();
        SocketChannel client = listener.accept();
        if (client != null) {
            new Connection(client, scheduler.clock()).awaitRequest(selector);
        }
    }

    @GuardedBy("this")
    private void enqueue(Connection connection, Handler handler) {
        waiting.addFirst(connection);
        if (waiting.size() > MOST_WAITING) {
            waiting.removeLast().close();
        }
        if (started < threads) {
            scheduler.execute(() -> {
                for (Connection next = next(); next != null; next = next()) {
                    serve(next, handler);
                }
            });
            started++;
        }
    }

    @GuardedBy("this")
    private void dropOverdue() {
        if (scheduler.clock().since(checkedAt).compareTo(CHECK) < 0) {
            return;
        }
        checkedAt = scheduler.clock().nanos();
        int wanted = waiting.size();
        for (Map.Entry<Thread, Connection> request : running.entrySet()) {
            if (request.getValue().isOverdue(wanted > 0 ? patienceWhenBusy : Connection.TRANSFER_TIME)) {
                request.getKey().interrupt();
                wanted--;
            }
        }
        int served = 0;
        for (SelectionKey key : selector.keys()) {
            if (key.attachment() instanceof Connection idle) {
                served += idle.wasServed() ? 1 : 0;
                if (idle.isOverdue(IDLE_TIME) && !selector.selectedKeys().contains(key)) {
                    idle.close();
                }
            }
        }
        keptAlive = served;
    }

    private synchronized @Nullable Connection next() {
        running.remove(Thread.currentThread());
        Thread.interrupted();
        Connection connection = waiting.pollFirst();
        if (connection == null) {
            started--;
        } else {
            connection.enter(false);
            running.put(Thread.currentThread(), connection);
        }
        return connection;
    }

    private void serve(Connection connection, Handler handler) {
        try {
            if (connection.serve(new HttpService(HEADERS, exchanges(connection, handler)), keys) && rest(connection)) {
                return;
            }
        } catch (IOException | HttpException e) {
            log.debug("A connection has ended", e);
        } catch (RuntimeException | Error e) {
            failures.warn("A request failed", e);
        }
        connection.close();
    }

    private HttpServerRequestHandler exchanges(Connection connection, Handler handler) {
        return (request, trigger, context) -> {
            var exchange = new Exchange(request, trigger, connection);
            if (keptAlive >= MOST_KEPT_ALIVE || request.getVersion().lessEquals(HttpVersion.HTTP_1_0)) {
                exchange.set("Connection", "close");
            }
            if ("100-continue".equalsIgnoreCase(exchange.header("Expect"))) {
                trigger.sendInformation(new BasicClassicHttpResponse(100));
            }
            handler.handle(exchange);
        };
    }

    private synchronized boolean rest(Connection connection) {
        if (selector.isOpen()) {
            resting.add(connection);
            selector.wakeup();
        }
        return selector.isOpen();
    }

    @Override
    public void close() {
        close(Duration.ZERO);
    }

    /** Frees the port at once, and gives the requests that have begun this long to be answered. */
    public void close(Duration grace) {
        synchronized (this) {
            if (!selector.isOpen()) {
                return;
            }
            selector.keys().stream().filter(SelectionKey::isValid).forEach(key -> Closer.closeQuietly(key.channel()));
            resting.forEach(Connection::close);
            resting.clear();
            Closer.closeQuietly(selector);
        }
        Deadline.after(scheduler.clock(), grace).awaitUntil(() -> !isBusy());
        synchronized (this) {
            waiting.forEach(Connection::close);
            waiting.clear();
            running.values().forEach(Connection::close);
            running.keySet().forEach(Thread::interrupt);
        }
    }
}
