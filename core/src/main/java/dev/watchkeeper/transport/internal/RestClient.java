package dev.watchkeeper.transport.internal;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.ForwardingCall;
import dev.watchkeeper.transport.internal.http.ObservedTransport;
import dev.watchkeeper.transport.internal.http.RateLimitedTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Bytes;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import tools.jackson.databind.JsonNode;

/** The way to one API server. It repeats a request only where that is safe. Thread-safe. */
public final class RestClient implements AutoCloseable {
    private static final int ATTEMPTS = 3;
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(100);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(2);

    private final Transport transport;
    private final Clock clock;
    private final Discovery discovery;

    public RestClient(Transport transport, RequestObserver observer, Clock clock) {
        this.transport = transport;
        this.clock = clock;
        discovery =
                new Discovery(request -> call(request, (code, body) -> body), observer, clock::nanos, clock::newLock);
    }

    /** A client that measures its requests, and keeps to the cluster's rate limit. */
    public static RestClient over(Transport wire, Cluster cluster, RequestObserver observer, Clock clock) {
        Transport transport = new ObservedTransport(wire, observer, clock);
        if (cluster.requestsPerSecond() > 0) {
            transport = new RateLimitedTransport(
                    transport,
                    new TokenBucket(cluster.requestsPerSecond(), cluster.burst(), clock::nanos),
                    observer,
                    clock);
        }
        return new RestClient(transport, observer, clock);
    }

    public Discovery discovery() {
        return discovery;
    }

    public JsonNode tree(Request request) {
        return call(request, (code, body) -> Json.tree(body));
    }

    /**
     * Makes a request and reads its whole answer. A read that found its connection dead is tried again, and so is
     * anything that the server turned away unprocessed.
     */
    public <R> R call(Request request, BiFunction<Integer, byte[], R> parser) {
        for (int attempt = 1; ; attempt++) {
            Call call = send(request);
            var answered = new AtomicBoolean();
            try (call) {
                return call.read(body -> {
                    answered.set(true);
                    return parser.apply(call.status(), whole(body));
                });
            } catch (ApiException e) {
                if (attempt == ATTEMPTS || answered.get() || !worthRepeating(request, e)) {
                    throw e;
                }
            }
        }
    }

    private boolean worthRepeating(Request request, ApiException failure) {
        if (failure.code() == 429
                && !Failures.isDisruptionBudget(failure)
                && request.limited()
                && failure.retryAfter().compareTo(LONGEST_PAUSE) <= 0) {
            pause(request, Backoff.longer(failure.retryAfter(), SHORTEST_PAUSE));
            return true;
        }
        return failure.code() == 0
                && request.method().equals("GET")
                && !Failures.isStall(failure)
                && !Thread.currentThread().isInterrupted();
    }

    private static byte[] whole(InputStream body) throws IOException {
        byte[] bytes = body.readNBytes(Bytes.MAX_LENGTH + 1);
        if (bytes.length > Bytes.MAX_LENGTH) {
            throw Bytes.tooLarge();
        }
        return bytes;
    }

    /** Sends a request, and once more if its credentials had to be renewed. The caller reads and closes the result. */
    public Call send(Request request) {
        return new ForwardingCall() {
            private Call call = transport.send(request);

            @Override
            protected Call delegate() {
                return call;
            }

            @Override
            public <R> R read(Reader<R> reader) {
                try {
                    return call.read(reader);
                } catch (ApiException e) {
                    if (!call.hasNewCredentials()) {
                        throw e;
                    }
                    call.close();
                    call = transport.send(request);
                    return call.read(reader);
                }
            }
        };
    }

    void pause(Request request, Duration time) {
        try {
            clock.sleep(time);
        } catch (InterruptedException e) {
            throw Failures.interrupted(request);
        }
    }

    @Override
    public void close() {
        transport.close();
    }
}
