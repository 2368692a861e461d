package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What one piece of users' code does, however slow or broken, hurts nothing else. */
class IsolationTest extends ClusterTest {
    private final Queue<String> log = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Boolean> release = new CompletableFuture<>();

    @AfterEach
    void letGo() {
        release.complete(true);
    }

    /** Blocks until the test ends, and ignores interrupts. */
    private <V> V stuck(String where, V result) {
        log.add(where);
        release.join();
        return result;
    }

    private Result note(HasMetadata object, Context<?> context) {
        log.add(object.getMetadata().getName());
        return Result.done();
    }

    @ParameterizedTest
    @ValueSource(strings = {"index", "reference", "selector", "transform"})
    void aControllerThatSharesAKindAndWritesItWaitsForNobodysFunction(String where) throws Exception {
        Manager manager = manager();
        switch (where) {
            case "index" -> manager.informer(ConfigMap.class).addIndex(map -> stuck(where, List.of()));
            case "transform" -> manager.informer(maps().transformed(map -> stuck(where, map)));
            default ->
                manager.controller(ConfigMap.class)
                        .named("slow")
                        .watches(
                                Secret.class,
                                where.equals("reference")
                                        ? Mapper.byReference(map -> stuck(where, List.of()))
                                        : Mapper.bySelector(map -> stuck(where, Selector.everything())))
                        .reconcile((map, context) -> Result.done());
        }
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            context.patch(map, Map.of("data", Map.of("seen", "yes")));
            return note(map, context);
        });
        manager.start();
        await().until(() -> manager.problems().isEmpty());
        create("a");
        await().until(() -> log.contains(where));
        create("b");
        manager.controller(Secret.class).reconcile(this::note).close();
        await().until(() -> log.containsAll(List.of("a", "b")));
    }

    @Test
    void noUserCodeRunsUnderALockOfOurs() {
        Consumer<String> probe = where -> {
            var thread = java.lang.management.ManagementFactory.getThreadMXBean()
                    .getThreadInfo(new long[] {Thread.currentThread().getId()}, true, true)[0];
            boolean locked = thread != null
                    && (thread.getLockedMonitors().length > 0
                            || Arrays.stream(thread.getLockedSynchronizers())
                                    .anyMatch(lock -> !lock.getClassName().contains("ThreadPoolExecutor")));
            log.add(locked ? "LOCKED " + where : where);
        };
        Predicate<String> passing = where -> {
            probe.accept(where);
            return true;
        };
        create("a");
        Manager manager = manager();
        manager.whileLeading(() -> {
            probe.accept("start");
            return () -> probe.accept("close");
        });
        Informer<ConfigMap> informer =
                manager.informer(maps().transformed(map -> passing.test("transform") ? map : null));
        informer.subscribe(change -> probe.accept("handler"));
        manager.controller(ConfigMap.class)
                .filter(change -> passing.test("filter"))
                .watches(ConfigMap.class, Mapper.of(map -> passing.test("mapper") ? List.of() : null))
                .reconcile((map, context) -> Result.done());
        manager.start();
        informer.addIndex(map -> passing.test("index") ? List.of() : null);
        await().until(() -> Set.copyOf(log).size() >= 6);
        manager.close();
        assertThat(log).containsOnly("start", "close", "transform", "handler", "filter", "mapper", "index");
    }

    @ParameterizedTest
    @ValueSource(strings = {"filter", "mapper", "reference", "selector", "transform"})
    void anErrorForOneObjectHurtsOnlyThatObject(String where) {
        Consumer<String> poison = name -> {
            if (name.equals("odd")) {
                Thread.currentThread().interrupt();
                throw new NoClassDefFoundError("com/example/Rare");
            }
        };
        Function<ConfigMap, ConfigMap> checked = map -> {
            poison.accept(map.getMetadata().getName());
            return map;
        };
        Manager manager = manager();
        ControllerBuilder<ConfigMap> builder =
                manager.controller(where.equals("transform") ? maps().transformed(checked::apply) : maps());
        switch (where) {
            case "filter" ->
                builder.filter(change -> checked.apply(
                                ((Change.OfObject<ConfigMap>) change).object().decode())
                        != null);
            case "mapper" ->
                builder.watches(ConfigMap.class, Mapper.of(map -> List.of(Key.of(checked.apply(map.decode())))));
            case "reference" ->
                builder.watches(
                        ConfigMap.class,
                        Mapper.byReference(map -> checked.apply(map).getData().values()));
            case "selector" ->
                builder.watches(
                        ConfigMap.class,
                        Mapper.bySelector(map ->
                                Selector.of("side", checked.apply(map).getData().get("value"))));
            default -> {}
        }
        builder.reconcile(this::note);
        create("odd");
        create("listed");
        manager.start();
        await().until(() -> log.contains("listed"));
        label(admin.fetch(ConfigMap.class, key("odd")).orElseThrow(), "again", "yes");
        create("watched");
        await().until(() -> log.contains("watched") && (where.equals("transform") || log.contains("odd")));
        assertThat(manager.problems()).isEmpty();
    }

    @Test
    void aDeposedLeadersSubscriberAndTasksStopThoughAnotherTaskNeverCloses(@TempDir Path state) throws Exception {
        SqlStore store = cluster.closing(Stores.sqlite(state));
        Manager first = manager(
                options -> options.store(store).leaderElection(Replica.QUICK).shutdownTimeout(Duration.ofSeconds(1)));
        first.informer(ConfigMap.class).subscribe(Delivery.durable("audit"), change -> {
            if (change instanceof Change.Added<ConfigMap> added) {
                log.add(added.object().name());
                assertThatThrownBy(() -> Thread.sleep(Long.MAX_VALUE)).isInstanceOf(InterruptedException.class);
                log.add("handler interrupted");
            }
        });
        first.whileLeading(() -> () -> log.add("earlier task closed"));
        first.whileLeading(() -> () -> stuck("closing", true));
        create("before");
        create("queued");
        first.start();
        await().until(() -> log.contains("before"));

        Manager second = cluster.closing(
                        cluster.builder().leaderElection(Replica.QUICK).build())
                .start();
        proxy.inject(request -> request.isFor("leases"), Fault.answer(500, "{}"));
        await().until(second::isLeader);
        assertThat(log).containsExactlyInAnyOrder("before", "handler interrupted", "closing", "earlier task closed");
    }

    @Test
    void closeEndsWhateverUsersCodeDoesAndLeavesTheLeaseToRunOut() {
        create("a");
        Manager first = manager(options ->
                options.leaderElection(Replica.QUICK.withIdentity("first")).shutdownTimeout(Duration.ofMillis(100)));
        first.whileLeading(() -> () -> stuck("closing", true));
        first.whileLeading(() -> stuck("starting", () -> {}));
        first.informer(maps().transformed(map -> stuck("transform", map)));
        first.informer(ConfigMap.class).subscribe(change -> stuck("handler", true));
        for (String name : List.of("one", "two")) {
            first.controller(ConfigMap.class).named(name).reconcile((map, context) -> stuck(name, Result.done()));
        }
        first.start();
        await().until(() -> log.containsAll(List.of("starting", "transform", "handler", "one", "two")));
        first.close();

        assertThat(admin.fetch(Lease.class, key("test")).orElseThrow().getSpec().getHolderIdentity())
                .as("work is still running")
                .isEqualTo("first");
        await().until(manager(options -> options.leaderElection(Replica.QUICK)).start()::isLeader);
    }

    @Test
    void aSharedIndexAndSharedMetersStayUntilTheirLastUserGoes() {
        var registry = new SimpleMeterRegistry();
        Mapper<ConfigMap, Widget> mapper = Mapper.byReference(map -> List.of("w"));
        Source<ConfigMap, Widget> source = Source.of(Watch.of(Widget.class), mapper);
        Manager one = manager(options -> options.metrics(registry));
        Manager two = manager(options -> options.metrics(registry));
        one.controller(ConfigMap.class).workers(1).reconcile((map, context) -> Result.done());
        Controller<ConfigMap> other = two.controller(ConfigMap.class)
                .named("other")
                .watches(source)
                .reconcile((map, context) -> Result.done());
        Controller<ConfigMap> controller = two.controller(ConfigMap.class)
                .workers(7)
                .watches(source)
                .watches(source.delayed(Duration.ofMillis(1)))
                .reconcile(this::note);
        Supplier<Double> workers = () -> registry.get("controller.runtime.max.concurrent.reconciles")
                .tag("controller", "configmap")
                .gauge()
                .value();
        assertThat(workers.get()).isEqualTo(8);

        one.close();
        other.close();
        controller.unwatch(source);
        assertThat(workers.get()).isEqualTo(7);
        create("a");
        two.start();
        await().until(() -> log.size() == 1);
        admin.create(Widget.of("w", 1));
        await().until(() -> log.size() == 2);
        two.close();
        assertThat(registry.getMeters()).isEmpty();
    }

    @Test
    void onDeletedComesFirstAlsoWhenOurOwnWriteMadeTheSuccessor() {
        ConfigMap old = create("a");
        Manager manager = manager();
        Controller<ConfigMap> controller = manager.controller(ConfigMap.class)
                .onDeleted(last -> log.add("deleted"))
                .reconcile((map, context) -> {
                    log.add(map.getData().get("value"));
                    return Result.done();
                });
        cluster.awaitQuiescence(manager.start());
        try (FaultProxy.Rule unused = proxy.inject(WATCH, Fault.holdBody())) {
            manager.client().delete(old);
            manager.client().create(map("a", "second"));
            controller.trigger(key("a"));
            await().during(Duration.ofSeconds(1)).until(() -> log.size() == 1);
        }
        await().untilAsserted(() -> assertThat(log).startsWith("first", "deleted", "second"));
    }
}
