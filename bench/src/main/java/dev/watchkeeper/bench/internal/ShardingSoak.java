package dev.watchkeeper.bench.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/**
 * Three real processes divide 300 objects through joins, a partition and a kill. No two may ever work on one object at
 * once.
 */
public final class ShardingSoak {
    private static final int OBJECTS = 300;

    private record Turn(String replica, String object, long start, long end) {}

    private final TestCluster cluster;
    private final Path scratch;
    private final int leaseSeconds;
    private final Map<String, Process> replicas = new HashMap<>();

    ShardingSoak(TestCluster cluster, Path scratch, int leaseSeconds) {
        this.cluster = cluster;
        this.scratch = scratch;
        this.leaseSeconds = leaseSeconds;
    }

    /**
     * A replica, whose reconciler waits 50 ms and always has more to do: {@code KUBECONFIG NAMESPACE LEASE_SECONDS}.
     */
    public static void main(String[] args) {
        Duration lease = Duration.ofSeconds(Long.parseLong(args[2]));
        Election election = Election.named("soak")
                .inNamespace(args[1])
                .withTiming(
                        lease,
                        lease.multipliedBy(2).dividedBy(3),
                        lease.multipliedBy(2).dividedBy(15));
        try (Manager manager = Manager.builder()
                .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                .namespaces(Namespaces.of(args[1]))
                .sharding(election)
                .build()) {
            manager.controller(ConfigMap.class)
                    .finalizer("example.com/soak", (map, context) -> {})
                    .reconcile((map, context) -> {
                        long start = System.currentTimeMillis();
                        try {
                            Thread.sleep(50);
                        } finally {
                            System.out.println(
                                    map.getMetadata().getName() + " " + start + " " + System.currentTimeMillis());
                        }
                        return Result.againAfter(Duration.ZERO);
                    });
            manager.run();
        }
    }

    ObjectNode run() throws Exception {
        Client client = cluster.manager().client();
        List<ConfigMap> maps = IntStream.range(0, OBJECTS + 20)
                .mapToObj(i -> client.create(new ConfigMapBuilder()
                        .withNewMetadata()
                        .withName("m" + i)
                        .endMetadata()
                        .build()))
                .toList();
        FaultProxy proxy = cluster.proxy();
        ObjectNode figures = Json.object();
        start("a", cluster.config());
        awaitShares(1);
        figures.put("oneReplicaPerSecond", rate());
        start("b", proxy.route(cluster.config()));
        start("c", cluster.config());
        figures.put("joinSeconds", awaitShares(3)).put("threeReplicasPerSecond", rate());
        proxy.inject(request -> true, Fault.stall());
        awaitShares(2);
        proxy.heal();
        awaitShares(3);
        requireNonNull(replicas.get("c")).destroyForcibly().waitFor();
        maps.subList(OBJECTS, maps.size()).forEach(client::delete);
        figures.put("deathSeconds", awaitShares(2));
        long since = System.currentTimeMillis();
        until(
                "every object is reconciled, and the deleted ones are gone",
                () -> turns().stream()
                                        .filter(turn -> turn.start() > since)
                                        .map(Turn::object)
                                        .distinct()
                                        .count()
                                == OBJECTS
                        && client.fetchAll(Kind.of(ConfigMap.class), cluster.namespace(), Selector.everything())
                                        .size()
                                == OBJECTS);
        Map<String, Turn> last = new HashMap<>();
        for (Turn turn : turns()) {
            Turn before = last.put(turn.object(), turn);
            Soaks.check(before == null || before.end() <= turn.start(), () -> before + " overlaps " + turn);
        }
        return figures.put("reconciles", turns().size());
    }

    private void start(String name, Config config) throws IOException {
        Process process = Jvm.of(
                        List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
                        getClass().getName(),
                        cluster.controlPlane().kubeconfig(config),
                        cluster.namespace(),
                        leaseSeconds)
                .redirectOutput(scratch.resolve(name).toFile())
                .start();
        replicas.put(name, process);
        cluster.closing(() -> process.destroyForcibly().waitFor());
    }

    /** Returns the seconds until all shards are held, evenly, by that many members. */
    private double awaitShares(int members) throws Exception {
        long start = System.nanoTime();
        until(members + " members share the shards", () -> {
            List<Lease> leases = cluster.client().leases().list().getItems();
            Set<String> names = leases.stream()
                    .map(lease -> lease.getMetadata().getName())
                    .filter(name -> name.contains("-member-"))
                    .collect(Collectors.toSet());
            Map<String, Long> shares = leases.stream()
                    .map(lease -> lease.getSpec().getHolderIdentity())
                    .filter(names::contains)
                    .collect(Collectors.groupingBy(holder -> holder, Collectors.counting()));
            return names.size() == members
                    && shares.values().stream().mapToLong(share -> share).sum() == Partitioning.SHARDS
                    && shares.values().stream()
                            .allMatch(share -> share <= (Partitioning.SHARDS + members - 1) / members);
        });
        return (System.nanoTime() - start) / 1e9;
    }

    private double rate() throws Exception {
        long window = leaseSeconds * 1000L / 3;
        Thread.sleep(window);
        long from = System.currentTimeMillis();
        Thread.sleep(window);
        return turns().stream()
                        .filter(turn -> turn.end() >= from && turn.end() < from + window)
                        .count()
                * 1000.0
                / window;
    }

    private List<Turn> turns() throws IOException {
        List<Turn> turns = new ArrayList<>();
        for (String replica : replicas.keySet()) {
            Pattern.compile("(\\S+) (\\d+) (\\d+)\n")
                    .matcher(Files.readString(scratch.resolve(replica)))
                    .results()
                    .forEach(line -> turns.add(new Turn(
                            replica, line.group(1), Long.parseLong(line.group(2)), Long.parseLong(line.group(3)))));
        }
        turns.sort(Comparator.comparingLong(Turn::start));
        return turns;
    }

    private static void until(String what, Callable<Boolean> holds) throws Exception {
        for (long deadline = System.nanoTime() + SECONDS.toNanos(120); !holds.call(); Thread.sleep(250)) {
            Soaks.check(deadline - System.nanoTime() > 0, () -> "expected that " + what);
        }
    }
}
