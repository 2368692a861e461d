package dev.watchkeeper.testkit;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.internal.Embedding;
import dev.watchkeeper.runtime.internal.Fence;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** One run of a {@link CrashTest}'s scenario, under one fault. Steps and writes count from 1. */
final class Trial implements AutoCloseable {
    static final Predicate<FaultProxy.Request> WRITES = request -> request.isWrite() && !request.isFor("events");
    private static final Pattern PATH =
            Pattern.compile("/(?:api|apis/(?<group>[^/]+))/(?<version>[^/]+)/(?:namespaces/[^/]+/)?(?<plural>[^/]+).*");
    private static final Duration SETTLING = Duration.ofSeconds(4);

    sealed interface Disturbance {}

    record Undisturbed() implements Disturbance {}

    record Crash(int write) implements Disturbance {}

    record Delay(String plural, int step) implements Disturbance {}

    record Miss(int first, int last) implements Disturbance {}

    private final TestCluster cluster;
    private final BiConsumer<Manager, CrashTest.Run> operator;
    private final List<String> ignored;
    private final Disturbance fault;
    private final CrashTest.Run run;
    private final AtomicReference<FaultProxy.@Nullable Request> fatal = new AtomicReference<>();
    private final Map<String, Kind<GenericKubernetesResource>> kinds = new HashMap<>();
    private FaultProxy proxy;
    private Manager manager;
    private boolean restarted;

    Trial(ControlPlane plane, BiConsumer<Manager, CrashTest.Run> operator, List<String> ignored, Disturbance fault)
            throws IOException {
        this.cluster = new TestCluster(plane);
        this.operator = operator;
        this.ignored = ignored;
        this.fault = fault;
        Path directory = Files.createTempDirectory("watchkeeper-crash-test-");
        cluster.closing(() -> FileUtils.deleteDirectory(directory.toFile()));
        run = new CrashTest.Run(cluster.namespace(), cluster.manager().client(), directory);
        proxy = cluster.proxy();
        if (fault instanceof Crash crash) {
            var writes = new AtomicInteger();
            proxy.inject(request -> fatal.get() != null, Fault.cut());
            proxy.inject(
                    request -> WRITES.test(request)
                            && writes.incrementAndGet() == crash.write()
                            && fatal.compareAndSet(null, request),
                    Fault.loseAnswer());
        }
        manager = start(cluster, proxy, operator, run, () -> fatal.get() == null);
    }

    private static Manager start(
            TestCluster cluster,
            FaultProxy proxy,
            BiConsumer<Manager, CrashTest.Run> operator,
            CrashTest.Run run,
            Fence life) {
        Config config = new Embedding() {
            @Override
            public Fence life() {
                return life;
            }
        }.addTo(proxy.route(cluster.config()));
        Manager manager = cluster.closing(cluster.builder()
                .cluster(Cluster.of(config).withStallTimeout(Duration.ofSeconds(20)))
                .shutdownTimeout(Duration.ofMillis(1))
                .build());
        operator.accept(manager, run);
        return manager.start();
    }

    void play(List<Action<CrashTest.Run>> steps) throws Exception {
        comeToRest();
        for (int step = 1; step <= steps.size(); step++) {
            if (fault instanceof Delay delay && delay.step() == step) {
                proxy.inject(request -> request.isWatch() && request.isFor(delay.plural()), Fault.holdBody());
            }
            if (fault instanceof Miss miss && miss.first() == step) {
                proxy.inject(FaultProxy.Request::isWatch, Fault.stallBody());
            }
            steps.get(step - 1).run(run);
            if (fault instanceof Miss miss && step >= miss.first() && step <= miss.last()) {
                if (step < miss.last()) {
                    continue;
                }
                relist();
            }
            comeToRest();
            if (fault instanceof Delay delay && delay.step() == step) {
                proxy.heal();
                comeToRest();
            }
        }
    }

    /** Every watch is told once that its history is gone. */
    private void relist() {
        Set<String> watches = proxy.requests().stream()
                .filter(FaultProxy.Request::isWatch)
                .map(Trial::watchOf)
                .collect(Collectors.toCollection(ConcurrentHashMap::newKeySet));
        int expected = watches.size();
        int before = proxy.requests().size();
        FaultProxy.Rule expiry = proxy.inject(
                request -> request.isWatch() && watches.remove(watchOf(request)),
                Fault.answer(
                        200, "{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"metadata\":{},\"code\":410}}\n"));
        proxy.cut(FaultProxy.Request::isWatch);
        proxy.healBodies();
        TestCluster.await(
                () -> expiry.hits() == expected
                        && proxy.requests().stream()
                                        .skip(before)
                                        .filter(FaultProxy.Request::isWatch)
                                        .count()
                                >= 2L * expected,
                () -> "the informers did not relist");
    }

    private static String watchOf(FaultProxy.Request request) {
        return request.uri().replaceFirst("&resourceVersion=.*", "");
    }

    private void comeToRest() {
        cluster.awaitQuiescence(manager, () -> fatal.get() != null && !restarted);
        if (fatal.get() != null && !restarted) {
            restarted = true;
            TestCluster.await(
                    () -> !proxy.isCarrying(request -> request.equals(fatal.get())),
                    () -> "the last write did not end");
            manager.close();
            proxy = cluster.proxy();
            manager = start(cluster, proxy, operator, run, Fence.OPEN);
            comeToRest();
        }
    }

    List<FaultProxy.Request> requests() {
        return proxy.requests();
    }

    /** What does not carry the run's name is shared between runs and never compared, so it could hide any fault. */
    void requireWritesOfThisRun() {
        requests().stream()
                .filter(WRITES)
                .filter(write -> !write.path().contains(run.namespace())
                        || write.path().matches(".*/namespaces/" + run.namespace() + "(/status|/finalize)?"))
                .findFirst()
                .ifPresent(write -> {
                    throw new IllegalStateException(
                            "a crash test compares one namespace, and the controller wrote outside it: "
                                    + write.method() + " " + write.path()
                                    + ". Objects elsewhere are compared if their name or namespace contains run.namespace(), and they are made by apply");
                });
    }

    List<String> endState(List<FaultProxy.Request> touched) throws IOException {
        return EndState.of(objects(touched), run, ignored);
    }

    /** This run's objects, of every kind that some requests touched. */
    private List<GenericKubernetesResource> objects(List<FaultProxy.Request> touched) {
        return touched.stream()
                .map(request -> PATH.matcher(request.path()))
                .filter(path -> path.matches() && !path.group("plural").equals("events"))
                .map(path -> path.group("plural")
                        + (path.group("group") == null ? "" : "." + path.group("version") + "." + path.group("group")))
                .distinct()
                .map(resource -> kinds.computeIfAbsent(resource, run.client()::resolve))
                .flatMap(kind -> run.client().fetchAll(kind, "", Selector.everything()).stream())
                .filter(object -> Key.of(object).toString().contains(run.namespace()) && !isRunNamespace(object))
                .toList();
    }

    private boolean isRunNamespace(HasMetadata object) {
        return object.getKind().equals("Namespace")
                && object.getMetadata().getName().equals(run.namespace());
    }

    /** Retries and delays may still be pending at rest, so a difference has to last. */
    void requireEndState(List<String> expected, List<FaultProxy.Request> touched)
            throws IOException, InterruptedException {
        long deadline = System.nanoTime() + SETTLING.toNanos();
        for (List<String> found = endState(touched); !found.equals(expected); found = endState(touched)) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("The end state differs after " + describe()
                        + " (- undisturbed, + disturbed):\n" + EndState.diff(expected, found));
            }
            Thread.sleep(200);
            comeToRest();
        }
    }

    private String describe() {
        FaultProxy.Request write = fatal.get();
        if (fault instanceof Crash crash) {
            return "a crash following write " + crash.write()
                    + (write == null ? "" : ", " + write.method() + " " + write.path());
        }
        if (fault instanceof Miss miss) {
            return "missing the events of "
                    + (miss.first() == miss.last()
                            ? "step " + miss.first()
                            : "steps " + miss.first() + " to " + miss.last())
                    + " and relisting";
        }
        return fault instanceof Delay delay
                ? "delaying the watch of " + delay.plural() + " during step " + delay.step()
                : "no fault";
    }

    @Override
    public void close() {
        try (cluster) {
            manager.close();
            // The next run's controller would see what this one leaves outside its namespace.
            for (GenericKubernetesResource object : objects(requests())) {
                if (!run.namespace().equals(object.getMetadata().getNamespace())) {
                    remove(object);
                }
            }
        }
    }

    private void remove(GenericKubernetesResource object) {
        try {
            run.client().patch(object, Map.of("metadata", Map.of("finalizers", List.of())));
            run.client().delete(object);
        } catch (ApiException e) {
            if (e.code() != 404) {
                throw e;
            }
        }
    }
}
