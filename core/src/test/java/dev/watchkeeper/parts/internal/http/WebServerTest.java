package dev.watchkeeper.parts.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WebServerTest {
    private static final int THREADS = 4;
    private static final Pattern LENGTH = Pattern.compile("Content-Length: (\\d+)");

    private final ThreadScheduler scheduler = new ThreadScheduler();
    private final List<Socket> clients = new ArrayList<>();
    private final Set<Thread> handlers = ConcurrentHashMap.newKeySet();
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();
    private final AtomicReference<Identity> identity = new AtomicReference<>();
    private WebServer server;

    private void start(boolean secure) {
        identity.set(secure ? Authority.selfSigned(Instant.now()) : null);
        server = new WebServer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                secure ? new RotatingKeys(identity::get, Clock.SYSTEM) : null,
                THREADS,
                Duration.ofMillis(secure ? 2000 : 250),
                scheduler);
        server.start(exchange -> {
            handlers.add(Thread.currentThread());
            String path = exchange.uri().getPath();
            String answer = switch (path) {
                case "/echo" -> new String(exchange.body().readAllBytes(), UTF_8);
                case "/held" -> exchange.work(released::join).toString();
                case "/broken" -> throw new StackOverflowError();
                default -> path;
            };
            exchange.send(200, answer.getBytes(UTF_8));
        });
    }

    @AfterEach
    void stop() throws IOException {
        released.complete(true);
        for (Socket client : clients) {
            client.close();
        }
        server.close();
        scheduler.close();
    }

    private Socket connect() throws IOException {
        Identity trusted = identity.get();
        int port = server.address().getPort();
        Socket client = trusted == null
                ? new Socket(InetAddress.getLoopbackAddress(), port)
                : trusted.tls(trusted.certificate()).getSocketFactory().createSocket("127.0.0.1", port);
        client.setSoTimeout(8000);
        client.setTcpNoDelay(true);
        clients.add(client);
        return client;
    }

    private static Socket send(Socket client, String text) throws IOException {
        client.getOutputStream().write(text.getBytes(UTF_8));
        return client;
    }

    private static String get(Socket client, String path) throws IOException {
        return answer(send(client, "GET " + path + " HTTP/1.1\r\n\r\n"));
    }

    /** Empty if the server hangs up. */
    private static String head(Socket client) throws IOException {
        var head = new StringBuilder();
        try {
            InputStream in = client.getInputStream();
            for (int next; head.indexOf("\r\n\r\n") < 0 && (next = in.read()) >= 0; ) {
                head.append((char) next);
            }
        } catch (SocketException reset) {
            return "";
        }
        return head.toString();
    }

    private static String answer(Socket client) throws IOException {
        String head = head(client);
        Matcher length = LENGTH.matcher(head);
        return length.find()
                ? head.substring(9, 13)
                        + new String(client.getInputStream().readNBytes(Integer.parseInt(length.group(1))), UTF_8)
                : head;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void moreConnectionsThanThreadsAreKeptAlive(boolean secure) throws IOException {
        start(secure);
        for (int i = 0; i < 5 * THREADS; i++) {
            assertThat(get(connect(), "/first")).isEqualTo("200 /first");
        }
        for (Socket client : clients) {
            assertThat(get(client, "/second")).isEqualTo("200 /second");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void requestsThatArriveTogetherAreAnsweredInOrder(boolean secure) throws IOException {
        start(secure);
        Socket client = send(
                connect(),
                "HEAD /a HTTP/1.1\r\n\r\nPOST /b HTTP/1.1\r\nContent-Length: 2\r\n\r\nxx"
                        + "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nc\r\n0\r\n\r\n");
        assertThat(head(client)).startsWith("HTTP/1.1 200");
        assertThat(answer(client)).isEqualTo("200 /b");
        assertThat(answer(client)).isEqualTo("200 c");
    }

    @Test
    void aProbeGetsThroughSilentIdleAndSlowClientsWhileWorkGoesOn() throws IOException {
        start(false);
        Socket working = send(connect(), "GET /held HTTP/1.1\r\n\r\n");
        await().until(() -> !handlers.isEmpty());
        for (int i = 0; i < 100; i++) {
            connect();
            get(connect(), "/idle");
        }
        for (int i = 0; i < 200; i++) {
            send(connect(), "GET /slow HT");
        }
        // Behind the crowd, it would wait 16 s.
        assertThat(get(connect(), "/probe")).isEqualTo("200 /probe");
        released.complete(true);
        assertThat(answer(working)).isEqualTo("200 true");
    }

    @Test
    void noMoreRequestsRunThanThereAreThreads() throws IOException {
        start(false);
        for (int i = 0; i < 3 * THREADS; i++) {
            send(connect(), "GET /held HTTP/1.1\r\n\r\n");
        }
        await().during(Duration.ofMillis(500)).until(() -> handlers.size() == THREADS);
        released.complete(true);
        for (Socket client : clients) {
            assertThat(answer(client)).isEqualTo("200 true");
        }
    }

    @Test
    void onlySoManyConnectionsAreKeptAlive() {
        start(false);
        await().pollInterval(Duration.ofMillis(1))
                .until(() -> head(send(connect(), "HEAD / HTTP/1.1\r\n\r\n")).contains("Connection: close"));
        assertThat(clients).hasSizeGreaterThan(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"GET / HTTP/1.0\r\n\r\n", "GET / HTTP/1.1\r\nConnection: close\r\n\r\n"})
    void aClientThatWantsOneAnswerIsHungUpOn(String request) throws IOException {
        start(false);
        Socket client = send(connect(), request);
        assertThat(answer(client)).isEqualTo("200 /");
        assertThat(client.getInputStream().read()).isEqualTo(-1);
    }

    @Test
    void aClientThatAsksBeforeItSendsIsToldToGoOn() throws IOException {
        start(false);
        Socket client = send(connect(), "POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
        assertThat(head(client)).startsWith("HTTP/1.1 100");
        assertThat(answer(send(client, "hi"))).isEqualTo("200 hi");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "nonsense",
                "GET /%zz HTTP/1.1",
                "GET * HTTP/1.1",
                "POST / HTTP/1.1\r\nContent-Length: many",
                "POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked"
            })
    void aMalformedRequestIsRefused(String request) throws IOException {
        start(false);
        assertThat(answer(send(connect(), request + "\r\n\r\n"))).startsWith("400");
        assertThat(handlers).isEmpty();
    }

    @Test
    void headersAreLimitedInNumberAndTogether() throws IOException {
        start(false);
        String large = "Cookie: " + "x".repeat(20_000) + "\r\n";
        assertThat(answer(send(connect(), "GET / HTTP/1.1\r\n" + "A: b\r\n".repeat(201) + "\r\n")))
                .startsWith("431");
        try {
            assertThat(answer(send(connect(), "GET / HTTP/1.1\r\n" + large.repeat(25) + "\r\n")))
                    .isEmpty();
        } catch (SocketException hungUpOnWhileSending) {
            // That is a refusal too.
        }
        assertThat(handlers).isEmpty();
        assertThat(answer(send(connect(), "GET / HTTP/1.1\r\n" + large + "\r\n")))
                .isEqualTo("200 /");
    }

    @Test
    void aHandlersErrorCostsOnlyItsConnection() throws IOException {
        start(false);
        for (int i = 0; i <= THREADS; i++) {
            assertThat(get(connect(), "/broken")).isEmpty();
        }
        assertThat(get(connect(), "/")).isEqualTo("200 /");
        assertThat(server.death()).isEmpty();
    }

    @Test
    void aRotationServesNewConnectionsAndSparesOldOnes() throws IOException {
        start(true);
        Socket old = connect();
        assertThat(get(old, "/")).isEqualTo("200 /");
        identity.set(Authority.selfSigned(Instant.now()));
        await().ignoreExceptions().until(() -> get(connect(), "/").equals("200 /"));
        assertThat(get(old, "/")).isEqualTo("200 /");
    }

    @Test
    void closingFreesThePortAndLetsWorkFinishWithinItsGrace() throws IOException {
        start(false);
        Socket idle = connect();
        get(idle, "/");
        handlers.clear();
        Socket working = send(connect(), "GET /held HTTP/1.1\r\n\r\n");
        await().until(() -> !handlers.isEmpty());
        CompletableFuture<?> closed = scheduler.submit(() -> server.close(Duration.ofMinutes(1)));
        assertThat(head(idle)).isEmpty();
        released.complete(true);
        assertThat(answer(working)).isEqualTo("200 true");
        assertThat(closed).succeedsWithin(Duration.ofSeconds(10));

        new WebServer(server.address(), null, 1, Duration.ZERO, scheduler).close();
        await().until(() -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread ->
                        thread.getName().endsWith("http-" + server.address().getPort())));
        assertThat(server.death()).isEmpty();
    }

    @Test
    void aServerWhoseLoopHasEndedIsDead() {
        start(false);
        assertThat(server.death()).isEmpty();
        scheduler.close();
        assertThat(server.death()).contains("the thread that accepts its connections has died");
    }

    @Test
    void aPortThatIsTakenIsNamed() {
        start(false);
        assertThatThrownBy(() -> new WebServer(server.address(), null, 1, Duration.ZERO, scheduler))
                .hasMessageContainingAll(
                        "cannot listen on ", ":" + server.address().getPort());
    }
}
