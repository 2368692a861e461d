package dev.watchkeeper.diagnostics.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** Counts requests, as client-go's metrics do and in running totals for findings. */
public final class RequestMeters implements RequestObserver, AutoCloseable {
    private static final double[] BUCKETS = {.005, .025, .1, .25, .5, 1, 2, 4, 8, 15, 30, 60};
    private static final int MOST_KINDS = 100;

    /** Since the start; watches are left out. */
    public record Totals(
            long requests, long requestNanos, long rejected, long throttledNanos, Map<String, Long> unserved) {}

    private final Meters meters;
    private final String host;
    private final Counter discovery;
    private final Map<String, Counter> counters = new ConcurrentHashMap<>();
    private final Map<String, Timer> latencies = new ConcurrentHashMap<>();
    private final Map<String, Timer> waits = new ConcurrentHashMap<>();
    private final Map<String, Long> unserved = new ConcurrentHashMap<>();
    private final LongAdder requests = new LongAdder();
    private final LongAdder requestNanos = new LongAdder();
    private final LongAdder rejected = new LongAdder();
    private final LongAdder throttledNanos = new LongAdder();

    public RequestMeters(MeterRegistry registry, Cluster cluster) {
        meters = new Meters(registry);
        URI address = HttpTransport.address(cluster);
        host = address.getHost() + (address.getPort() > 0 ? ":" + address.getPort() : "");
        discovery =
                meters.counter("watchkeeper.discovery.requests", "Requests that looked up an API group.", Tags.empty());
    }

    @Override
    public void answered(String method, int code, long nanos, boolean watch) {
        counters.computeIfAbsent(method + code, unused -> counter(method, code)).increment();
        if (!watch) {
            timer(latencies, "rest.client.request.duration", "Time until the API server answered.", method)
                    .record(nanos, NANOSECONDS);
            requests.increment();
            requestNanos.add(nanos);
            rejected.add(code == 429 ? 1 : 0);
        }
    }

    @Override
    public void throttled(String method, long nanos) {
        timer(waits, "rest.client.rate.limiter.duration", "Time spent waiting for the client's rate limit.", method)
                .record(nanos, NANOSECONDS);
        throttledNanos.add(nanos);
    }

    private Counter counter(String method, int code) {
        Tags tags = Tags.of("code", code == 0 ? "<error>" : Integer.toString(code), "method", method, "host", host);
        return meters.counter("rest.client.requests", "Requests to the API server.", tags);
    }

    private Timer timer(Map<String, Timer> byVerb, String name, String help, String method) {
        return byVerb.computeIfAbsent(
                method, verb -> meters.histogram(name, help, Tags.of("verb", verb, "host", host), BUCKETS));
    }

    @Override
    public void discoveryRequested() {
        discovery.increment();
    }

    @Override
    public void notServed(Kind<?> kind) {
        if (unserved.size() < MOST_KINDS || unserved.containsKey(kind.toString())) {
            unserved.merge(kind.toString(), 1L, Long::sum);
        }
    }

    public Totals totals() {
        return new Totals(
                requests.sum(), requestNanos.sum(), rejected.sum(), throttledNanos.sum(), Map.copyOf(unserved));
    }

    @Override
    public void close() {
        meters.close();
    }
}
