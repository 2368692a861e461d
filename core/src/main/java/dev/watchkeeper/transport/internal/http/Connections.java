package dev.watchkeeper.transport.internal.http;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.internal.json.Fabric8;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.utils.HttpClientUtils;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;

/**
 * HTTP/1.1 connections to the API server, as many as are needed. A request has a connection to itself, so a paused or
 * stalled watch cannot hold up anything else. Sockets come from channels, so an interrupt ends a blocked read.
 */
final class Connections implements AutoCloseable {
    private static final int MAX_IDLE = 32;
    private static final long MAX_IDLE_TIME = Duration.ofSeconds(30).toNanos();
    private static final long TRUSTED_IDLE_TIME = Duration.ofMillis(200).toNanos();
    private static final Http1Config LIMITS = Http1Config.custom()
            .setBufferSize(16 << 10)
            .setMaxLineLength(64 << 10)
            .setMaxHeaderCount(500)
            .build();

    record Connection(Socket socket, DefaultBHttpClientConnection http, SSLSocketFactory tls) {}

    private record Idle(Connection connection, long since) {}

    private final Config config;
    private final URI server;
    private final Clock clock;
    private final Deque<Idle> idle = new ConcurrentLinkedDeque<>();
    private final Set<Socket> open = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    Connections(Config config, URI server, Clock clock) {
        this.clock = clock;
        this.config = config;
        this.server = server;
    }

    /** With {@code evenIfClosed} it works after {@link #close()} too, on a connection that is not kept. */
    Connection take(SSLSocketFactory tls, int timeoutMillis, boolean evenIfClosed) throws IOException {
        for (Idle next = idle.pollFirst(); next != null; next = idle.pollFirst()) {
            if (usable(next, tls)) {
                next.connection().socket().setSoTimeout(timeoutMillis);
                return next.connection();
            }
            discard(next.connection().socket());
        }
        return connect(tls, timeoutMillis, evenIfClosed);
    }

    private boolean usable(Idle candidate, SSLSocketFactory tls) {
        long age = clock.nanos() - candidate.since();
        try {
            return candidate.connection().tls().equals(tls)
                    && age < MAX_IDLE_TIME
                    && (age < TRUSTED_IDLE_TIME
                            || !candidate.connection().http().isStale());
        } catch (IOException broken) {
            return false;
        }
    }

    void giveBack(Connection connection) {
        idle.addFirst(new Idle(connection, clock.nanos()));
        Idle oldest = idle.size() > (closed ? 0 : MAX_IDLE) ? idle.pollLast() : null;
        if (oldest != null) {
            discard(oldest.connection().socket());
        }
    }

    /** After a network failure: whatever broke one connection has probably broken its neighbours. */
    void discardIdle() {
        for (Idle next = idle.pollFirst(); next != null; next = idle.pollFirst()) {
            discard(next.connection().socket());
        }
    }

    void discard(Socket socket) {
        open.remove(socket);
        try {
            socket.close();
        } catch (IOException ignored) {
            // Nothing more can be done with it.
        }
    }

    private Connection connect(SSLSocketFactory tls, int timeoutMillis, boolean evenIfClosed) throws IOException {
        boolean secure = server.getScheme().equals("https");
        int port = Proxies.port(server);
        URI proxy = Proxies.choose(config, server);
        boolean socks = proxy != null && proxy.getScheme().startsWith("socks");
        InetSocketAddress first = proxy == null
                ? new InetSocketAddress(server.getHost(), port)
                : new InetSocketAddress(proxy.getHost(), Proxies.port(proxy));
        Socket socket = socks
                ? new Socket(new Proxy(Proxy.Type.SOCKS, first))
                : SocketChannel.open().socket();
        open.add(socket);
        try {
            if (closed && !evenIfClosed) {
                throw new IOException("the client is closed");
            }
            socket.setTcpNoDelay(true);
            socket.setSoTimeout(timeoutMillis);
            socket.connect(
                    socks ? InetSocketAddress.createUnresolved(server.getHost(), port) : first,
                    Math.min(timeoutMillis, 10_000));
            // As with kubectl, a proxy that speaks TLS is checked against the cluster's authority.
            Socket path = proxy != null && proxy.getScheme().equals("https")
                    ? handshake(socket, tls, proxy.getHost(), Proxies.port(proxy))
                    : socket;
            if (proxy != null && !socks) {
                tunnel(path, proxy, server.getHost() + ":" + port);
            }
            String given = Fabric8.tlsServerName(config);
            String name = given.isEmpty() ? server.getHost() : given;
            var http = new DefaultBHttpClientConnection(LIMITS);
            http.bind(secure ? handshake(path, tls, name, port) : path);
            return new Connection(socket, http, tls);
        } catch (IOException | RuntimeException e) {
            discard(socket);
            throw e;
        }
    }

    private void tunnel(Socket socket, URI proxy, String target) throws IOException {
        var connect = new BasicClassicHttpRequest("CONNECT", null, null, target);
        connect.setHeader("Host", target);
        String user = config.getProxyUsername() != null
                ? config.getProxyUsername() + ":" + config.getProxyPassword()
                : proxy.getUserInfo();
        if (user != null) {
            connect.setHeader(
                    "Proxy-Authorization", HttpClientUtils.basicCredentials(user.contains(":") ? user : user + ":"));
        }
        var http = new DefaultBHttpClientConnection(LIMITS);
        http.bind(socket);
        try {
            http.sendRequestHeader(connect);
            http.flush();
            ClassicHttpResponse answer = http.receiveResponseHeader();
            if (answer == null || answer.getCode() != 200) {
                throw new IOException("the proxy " + proxy.getHost() + " refused the tunnel"
                        + (answer == null ? "" : " with " + answer.getCode()));
            }
        } catch (HttpException e) {
            throw new IOException("the proxy " + proxy.getHost() + " does not speak HTTP", e);
        }
    }

    private SSLSocket handshake(Socket socket, SSLSocketFactory tls, String name, int port) throws IOException {
        var secure = (SSLSocket) tls.createSocket(socket, name.replaceAll("[\\[\\]]", ""), port, true);
        SSLParameters parameters = secure.getSSLParameters();
        if (!config.isDisableHostnameVerification()) {
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
        }
        parameters.setCipherSuites(
                CipherSuites.ordered(parameters.getCipherSuites(), System.getProperty("java.vm.info", "")));
        secure.setSSLParameters(parameters);
        secure.startHandshake();
        return secure;
    }

    @Override
    public void close() {
        closed = true;
        open.forEach(this::discard);
    }
}
