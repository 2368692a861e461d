package dev.watchkeeper.bench.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.ResourceVersions;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Random writes under random faults. At each quiet point every cache must equal the server and every handler's changes
 * must add up to it; no object may ever go backwards.
 */
final class FaultSoak {
    private static final int FAULTS_PER_ROUND = 5;
    private static final int FAULTS_PER_RESTART = 50;
    private static final Selector INSIDE = Selector.parse("side=in");
    private static final List<Fault> FAULTS = List.of(
            Fault.stall(),
            Fault.stallBody(),
            Fault.cut(),
            Fault.loseAnswer(),
            Fault.truncate(300),
            Fault.delay(Duration.ofMillis(200)),
            Fault.answer(500, "oops"),
            Fault.answer(502, "<html>bad gateway</html>"),
            Fault.answer(429, "slow down"),
            Fault.answer(410, "{}"),
            Fault.answer(200, "{}"),
            Fault.answer(200, "<html>"),
            Fault.answer(404, "404 page not found"),
            Fault.answer(200, "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n"));

    /** Rebuilds the cache from changes, and objects to any that does not follow from the last. */
    private final class Mirror implements Handler<ConfigMap> {
        final Map<String, String> states = new ConcurrentHashMap<>();
        private final Map<String, String> newest = new HashMap<>();
        private final Map<Key, String> occupants = new HashMap<>();

        @Override
        public void handle(Change<ConfigMap> change) {
            if (change instanceof Change.Gap) {
                gaps.increment();
            }
            if (!(change instanceof Change.OfObject<ConfigMap> about)) {
                return;
            }
            Snapshot<ConfigMap> object = about.object();
            String last = newest.put(object.uid(), object.resourceVersion());
            boolean follows = change instanceof Change.Added
                    ? occupants.put(object.key(), object.uid()) == null
                    : change instanceof Change.Updated<ConfigMap> update
                            ? update.previous().resourceVersion().equals(last)
                            : occupants.remove(object.key(), object.uid());
            if (!follows || (last != null && ResourceVersions.before(object.resourceVersion(), last))) {
                violations.add(change + " after " + last);
            }
            if (change instanceof Change.Deleted) {
                states.remove(object.uid());
            } else {
                states.put(object.uid(), object.resourceVersion());
            }
        }
    }

    private final TestCluster cluster;
    private final Random random;
    private final FaultProxy proxy;
    private final Churn churn;
    private final Queue<String> violations = new ConcurrentLinkedQueue<>();
    private final LongAdder gaps = new LongAdder();
    private final List<Supplier<Stream<String>>> comparisons = new ArrayList<>();

    FaultSoak(TestCluster cluster, Random random) {
        this.cluster = cluster;
        this.random = random;
        proxy = cluster.proxy();
        churn = new Churn(cluster, random);
    }

    String run(int faults) throws InterruptedException {
        Manager manager = cluster.closing(cluster.builder()
                .cluster(Cluster.of(proxy.route(cluster.config())).withStallTimeout(Duration.ofSeconds(2)))
                .build());
        for (Selector selector : List.of(Selector.everything(), INSIDE)) {
            follow(manager.informer(Watch.of(ConfigMap.class).withLabels(selector)), selector);
        }
        manager.start();
        awaitQuiet(manager, 0);
        int restarts = 0;
        for (int fault = 1; fault <= faults; fault++) {
            if (fault % FAULTS_PER_RESTART == FAULTS_PER_ROUND) {
                cluster.controlPlane().restartApiServer();
                restarts++;
            } else {
                strike();
            }
            if (fault % FAULTS_PER_ROUND == 0 || fault == faults) {
                awaitQuiet(manager, fault);
            }
        }
        return faults + " faults (" + restarts + " API server restarts), " + churn.writes() + " writes, " + gaps.sum()
                + " gaps reported, no divergence";
    }

    private void follow(Informer<ConfigMap> informer, Selector selector) {
        List<Mirror> mirrors = List.of(new Mirror(), new Mirror());
        informer.subscribe(mirrors.get(0));
        informer.subscribe(Delivery.everyChange(), mirrors.get(1));
        comparisons.add(() -> {
            Map<String, String> truth = churn.truth(selector);
            return Stream.of(
                            differences(
                                    "the cache of '" + selector + "'",
                                    informer.list().stream()
                                            .collect(Collectors.toMap(Snapshot::uid, Snapshot::resourceVersion)),
                                    truth),
                            differences("its coalescing handler", mirrors.get(0).states, truth),
                            differences("its handler of every change", mirrors.get(1).states, truth))
                    .flatMap(each -> each);
        });
    }

    private static Stream<String> differences(String holder, Map<String, String> held, Map<String, String> truth) {
        return Stream.concat(held.keySet().stream(), truth.keySet().stream())
                .distinct()
                .filter(uid -> !Objects.equals(held.get(uid), truth.get(uid)))
                .map(uid -> holder + " has " + uid + " at " + held.get(uid) + ", and the server at " + truth.get(uid));
    }

    private List<String> wrong(Manager manager) {
        List<String> problems = manager.problems();
        return problems.isEmpty() ? comparisons.stream().flatMap(Supplier::get).toList() : problems;
    }

    /** A fault counts only once it has struck a request. */
    private void strike() throws InterruptedException {
        try (FaultProxy.Rule rule =
                proxy.inject(request -> true, FAULTS.get(random.nextInt(FAULTS.size())), 1 + random.nextInt(4))) {
            if (random.nextBoolean()) {
                proxy.cut(FaultProxy.Request::isWatch);
            }
            churn.write(5);
            if (random.nextInt(4) == 0) {
                cluster.controlPlane().compactEtcd();
            }
            while (rule.hits() == 0) {
                Thread.sleep(10);
            }
            churn.write(5);
        }
    }

    private void awaitQuiet(Manager manager, int fault) throws InterruptedException {
        long deadline = System.nanoTime() + SECONDS.toNanos(60);
        while (!wrong(manager).isEmpty()) {
            Soaks.check(deadline - System.nanoTime() > 0, () -> "after fault " + fault + ": " + wrong(manager));
            Thread.sleep(50);
        }
        Soaks.check(violations.isEmpty(), violations::toString);
    }
}
