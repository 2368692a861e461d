package dev.watchkeeper.bench.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.fleet.Fleet;
import dev.watchkeeper.fleet.Host;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/**
 * 2,000 simulated hosts with a 30 s TTL under a real monitor process, for ten minutes in which 200 of them fall silent.
 */
final class FleetBench {
    private static final int HOSTS = 2000;
    private static final int DEATHS = 200;
    private static final Duration TTL = Duration.ofSeconds(30);
    private static final Duration LENGTH = Duration.ofMinutes(10);

    private final Map<String, Long> lastBeat = new ConcurrentHashMap<>();
    private final Map<String, Long> declared = new ConcurrentHashMap<>();
    private final Set<String> silenced = ConcurrentHashMap.newKeySet();
    private final Set<String> alive = ConcurrentHashMap.newKeySet();
    private final LongAdder falseDeaths = new LongAdder();

    void run(Report report) throws Exception {
        ControlPlane.Builder builder = ControlPlane.builder().withoutControllerManager();
        Fleet.crds().forEach(builder::crd);
        try (ControlPlane plane = builder.start();
                var cluster = new TestCluster(plane)) {
            Manager manager = cluster.manager();
            var fleet = new Fleet(manager.client(), cluster.namespace());
            List<String> hosts = IntStream.range(0, HOSTS)
                    .mapToObj(number -> "host-" + number)
                    .toList();
            hosts.forEach(fleet::add);
            ScheduledExecutorService agents = Executors.newScheduledThreadPool(16);
            cluster.closing(agents::shutdownNow);
            long period = TTL.toMillis() / 3;
            for (int i = 0; i < HOSTS; i++) {
                String host = hosts.get(i);
                var unused = agents.scheduleWithFixedDelay(
                        () -> beat(fleet, host), period * i / HOSTS, period, MILLISECONDS);
            }
            while (lastBeat.size() < HOSTS) {
                Thread.sleep(100);
            }
            Process monitor = Jvm.of(
                            List.of("-Xmx128m", "-XX:+UseSerialGC"),
                            Jvm.CLI,
                            "fleet",
                            "monitor",
                            "-n",
                            cluster.namespace(),
                            "--kubeconfig",
                            plane.kubeconfig())
                    .start();
            cluster.closing(monitor::destroyForcibly);
            manager.informer(Host.class).subscribe(this::observe);
            manager.start();
            while (alive.size() < HOSTS && monitor.isAlive()) {
                Thread.sleep(100);
            }
            Duration tail = TTL.multipliedBy(2);
            for (String host : hosts.subList(0, DEATHS)) {
                Thread.sleep(LENGTH.minus(tail).toMillis() / DEATHS);
                silenced.add(host);
            }
            Thread.sleep(tail.toMillis());
        }
        double[] delays = silenced.stream()
                .mapToDouble(host -> declared.containsKey(host)
                        ? (declared.get(host) - lastBeat.getOrDefault(host, 0L)) / 1e9
                        : LENGTH.toSeconds())
                .sorted()
                .toArray();
        report.run(
                "fleet",
                Json.object()
                        .put("fastestSeconds", delays[0])
                        .put("medianSeconds", delays[DEATHS / 2])
                        .put("p99Seconds", delays[DEATHS * 99 / 100 - 1]));
        report.atMost("False deaths among 2,000 hosts in ten minutes", (double) falseDeaths.sum(), 0);
        report.atMost(
                "Seconds from the last heartbeat to being declared dead, p99",
                report.median("fleet", "p99Seconds"),
                TTL.toSeconds() + 2.0);
    }

    private void beat(Fleet fleet, String host) {
        try {
            if (!silenced.contains(host)) {
                fleet.renew(host, TTL);
                lastBeat.put(host, System.nanoTime());
            }
        } catch (ApiException e) {
            System.err.println(e.getMessage());
        }
    }

    private void observe(Change<Host> change) {
        if (!(change instanceof Change.OfObject<Host> about)) {
            return;
        }
        String host = about.object().name();
        if (about.object().decode().alive()) {
            alive.add(host);
        } else if (alive.remove(host)) {
            if (silenced.contains(host)) {
                declared.put(host, System.nanoTime());
            } else {
                falseDeaths.increment();
            }
        }
    }
}
