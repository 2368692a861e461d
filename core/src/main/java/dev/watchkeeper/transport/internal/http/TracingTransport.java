package dev.watchkeeper.transport.internal.http;

import dev.watchkeeper.transport.ApiException;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.SenderContext;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes each request a child of the thread's observation, if it has one, and sends the trace's headers along. */
public final class TracingTransport implements Transport {
    private final Transport next;
    private final ObservationRegistry registry;

    private TracingTransport(Transport next, ObservationRegistry registry) {
        this.next = next;
        this.registry = registry;
    }

    public static Transport around(Transport wire, @Nullable ObservationRegistry registry) {
        return registry == null ? wire : new TracingTransport(wire, registry);
    }

    @Override
    public Call send(Request request) {
        if (registry.getCurrentObservation() == null) {
            return next.send(request);
        }
        Map<String, String> headers = new HashMap<>();
        var context = new SenderContext<Map<String, String>>(
                (carrier, name, value) -> headers.put(name, value), io.micrometer.observation.transport.Kind.CLIENT);
        context.setCarrier(headers);
        Observation span = Observation.createNotStarted("watchkeeper.request", () -> context, registry)
                .contextualName(request.method())
                .lowCardinalityKeyValue("http.request.method", request.method())
                .lowCardinalityKeyValue("http.response.status_code", "none")
                .highCardinalityKeyValue("url.path", request.path().replaceFirst("\\?.*", ""))
                .start();
        Call call;
        try {
            call = next.send(request.carrying(headers));
        } catch (RuntimeException e) {
            span.error(e).stop();
            throw e;
        }
        return new ForwardingCall() {
            private boolean stopped;

            @Override
            protected Call delegate() {
                return call;
            }

            @Override
            public int status() {
                int code = call.status();
                span.lowCardinalityKeyValue("http.response.status_code", Integer.toString(code));
                return code;
            }

            @Override
            public <R> R read(Reader<R> reader) {
                try {
                    status();
                    return call.read(reader);
                } catch (ApiException e) {
                    // The server's message may quote a value, and so stays out of the trace.
                    span.error(new ApiException(
                            e.code(),
                            e.reason(),
                            ("failed with " + e.code() + " " + e.reason()).strip(),
                            Duration.ZERO));
                    throw e;
                }
            }

            @Override
            public void close() {
                call.close();
                if (!stopped) {
                    stopped = true;
                    span.stop();
                }
            }
        };
    }

    @Override
    public void close() {
        next.close();
    }
}
