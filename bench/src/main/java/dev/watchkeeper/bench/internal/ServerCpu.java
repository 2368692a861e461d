package dev.watchkeeper.bench.internal;

import dev.watchkeeper.probe.internal.Probe;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import tools.jackson.databind.node.ObjectNode;

/**
 * Samples the CPU time of the one control plane that this JVM runs. A probe tells only at its end when it was synced,
 * so the server's time until then is looked up afterwards.
 */
final class ServerCpu implements AutoCloseable {
    private record Sample(double apiServer, double etcd) {}

    private final ProcessHandle apiServer = descendant("kube-apiserver");
    private final ProcessHandle etcd = descendant("etcd");
    private final long start = System.nanoTime();
    private final Sample first = sample();
    private final NavigableMap<Double, Sample> samples = new ConcurrentSkipListMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final Future<?> sampling = timer.scheduleAtFixedRate(
            () -> samples.put((System.nanoTime() - start) / 1e9, sample()), 0, 50, TimeUnit.MILLISECONDS);

    private static ProcessHandle descendant(String program) {
        return ProcessHandle.current()
                .descendants()
                .filter(process -> process.info().command().orElse("").endsWith("/" + program))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(program + " is not running"));
    }

    private Sample sample() {
        return new Sample(Probe.cpuSeconds(apiServer), Probe.cpuSeconds(etcd));
    }

    /** What the two servers used in the first so many seconds of sampling. */
    ObjectNode within(double seconds) {
        Sample last = samples.tailMap(seconds).values().stream().findFirst().orElseGet(this::sample);
        return Json.object()
                .put("apiServerCpuSeconds", last.apiServer() - first.apiServer())
                .put("etcdCpuSeconds", last.etcd() - first.etcd());
    }

    @Override
    public void close() {
        sampling.cancel(false);
        timer.shutdown();
    }
}
