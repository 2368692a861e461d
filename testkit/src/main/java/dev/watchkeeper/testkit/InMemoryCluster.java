package dev.watchkeeper.testkit;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.internal.ControllerDriver;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.manager.internal.ControllerRegistry;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.memory.internal.MemoryKinds;
import dev.watchkeeper.memory.internal.MemoryObjects;
import dev.watchkeeper.memory.internal.MemoryServer;
import dev.watchkeeper.parts.internal.evidence.OwnerLease;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.testkit.internal.schema.ReadyStatus;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Runs reconcilers with no server, one reconcile at a time on the calling thread.
 *
 * <pre>{@code
 * try (var cluster = InMemoryCluster.running(WidgetReconciler::install)) {
 *     cluster.reconcile(cluster.give(widget));
 *     assertThat(cluster.get(Deployment.class, "web")).isPresent();
 * }
 * }</pre>
 *
 * The caches and the write path are the real ones; only the server is a model. It has versions, preconditions,
 * finalizers, selectors, patches, the status, scale and eviction subresources, field ownership and garbage collection.
 * It has no defaulting, validation, immutable fields, admission or RBAC. Any other call that it does not model fails,
 * and says so. Nothing triggers a reconcile but {@link #reconcile}.
 */
public final class InMemoryCluster implements AutoCloseable {
    private static final String NAMESPACE = "default";
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    /**
     * A write that the server accepted.
     *
     * @param verb {@code apply}, {@code create}, {@code update}, {@code patch} or {@code delete}
     * @param subresource empty for the object itself
     */
    public record Write(String verb, String kind, Key key, String subresource) {
        /** Such as {@code apply Widget default/web status}. */
        @Override
        public String toString() {
            return (verb + " " + kind + " " + key + " " + subresource).strip();
        }
    }

    private final List<Write> writes = new CopyOnWriteArrayList<>();

    private final MemoryKinds kinds = new MemoryKinds(this::declaredKinds);
    private final MemoryServer server =
            new MemoryServer(kinds, Clock.SYSTEM, new SplittableRandom(), new MemoryServer.Listener() {
                @Override
                public void wrote(String verb, MemoryObjects.Address at) {
                    boolean evidence = at.kind().kind().equals("Lease")
                            && OwnerLease.isNamed(at.key().name());
                    if (!evidence && !at.kind().kind().equals("Event")) {
                        writes.add(new Write(verb, at.kind().kind(), at.key(), at.subresource()));
                    }
                }
            });
    private final MovableTime time = new MovableTime() {
        @Override
        public Transport transport(Cluster cluster, Scheduler scheduler) {
            return server;
        }
    };
    private final Manager manager;
    private final ControllerRegistry controllers;
    private final ControllerServices services;
    private boolean started;

    private InMemoryCluster(UnaryOperator<Cluster> options) {
        Config config = Config.empty();
        config.setMasterUrl("https://in-memory.invalid/");
        config.setNamespace(NAMESPACE);
        Manager.Builder builder = Internals.embed(Manager.builder(), time);
        Internals.of(builder).startsControllers = false;
        manager = builder.cluster(options.apply(Cluster.of(config))).build();
        controllers = Internals.of(manager).kernel.controllers();
        services = Internals.of(manager).kernel.services();
    }

    /** An empty cluster, to whose manager {@code operator} adds the controllers. */
    public static InMemoryCluster running(Consumer<Manager> operator) {
        return running(UnaryOperator.identity(), operator);
    }

    /** The same for classes that need a serialisation of their own, as Kotlin's do. */
    public static InMemoryCluster running(KubernetesSerialization serialization, Consumer<Manager> operator) {
        return running(cluster -> cluster.withSerialization(serialization), operator);
    }

    private static InMemoryCluster running(UnaryOperator<Cluster> options, Consumer<Manager> operator) {
        var cluster = new InMemoryCluster(options);
        try {
            operator.accept(cluster.manager);
            return cluster;
        } catch (RuntimeException e) {
            cluster.close();
            throw e;
        }
    }

    private Stream<Kind<?>> declaredKinds() {
        return Stream.concat(
                services.informers().watches().stream().map(WatchSpec::kind),
                controllers.all().stream()
                        .flatMap(each -> each.spec().home.needs.stream())
                        .map(SiteSpec.Need::kind));
    }

    /**
     * Stores an object with its status, or replaces it, and returns it as stored. Without a namespace it goes into
     * {@code default}.
     */
    public <T extends HasMetadata> T give(T object) {
        var body = (ObjectNode) classes().tree(object);
        return decode(server.with(objects -> objects.give(address(object), body).deepCopy()), typeOf(object));
    }

    /**
     * Deletes an object as a user would, and a Pod without a grace period. One with finalizers stays until they are
     * removed.
     */
    public void delete(HasMetadata object) {
        server.with(objects -> objects.delete(address(object), Json.object().put("gracePeriodSeconds", 0)));
    }

    /** Gives a workload in {@code default} the status of one that has rolled out. */
    public <T extends HasMetadata> void markReady(Class<T> type, String name) {
        T workload = get(type, name)
                .orElseThrow(() -> new AssertionError("there is no " + type.getSimpleName() + " " + name));
        give(decode(
                ((ObjectNode) classes().tree(workload))
                        .set("status", ReadyStatus.of(classes().tree(workload))),
                type));
    }

    /** Moves {@code context.now()} forward. */
    public void advance(Duration span) {
        time.advance(span);
    }

    /** A stored object in {@code default}, or a cluster-scoped one. */
    public <T extends HasMetadata> Optional<T> get(Class<T> type, String name) {
        return get(Kind.of(type), new Key("", name));
    }

    /** A stored object of any kind and namespace. */
    public <T extends HasMetadata> Optional<T> get(Kind<T> kind, Key key) {
        MemoryObjects.Address at = address(kind, key);
        return server.with(objects -> Optional.ofNullable(objects.find(at))).map(tree -> decode(tree, kind.type()));
    }

    /**
     * Runs the controller of this object's kind once, on its stored state: the reconciler, or the cleanup if it is
     * being deleted.
     *
     * @throws Exception what that threw, after the status has been written
     */
    public Result reconcile(HasMetadata object) throws Exception {
        List<RunningController<?>> found = controllers.all().stream()
                .filter(each -> each.spec().kind().name().equals(object.getKind())
                        && each.spec().kind().apiVersion().equals(object.getApiVersion()))
                .toList();
        if (found.size() != 1) {
            throw new IllegalArgumentException("there are " + found.size() + " controllers of " + object.getKind()
                    + ", and a reconcile needs exactly one");
        }
        if (!started) {
            started = true;
            manager.start();
        }
        writes.clear();
        Clock clock = services.clock();
        Deadline deadline = Deadline.after(clock, PATIENCE);
        var driver = new ControllerDriver(found.get(0));
        Outcome outcome = runOnce(driver, address(object).key());
        while (outcome instanceof Outcome.Refused refused) {
            if (deadline.hasPassed()) {
                throw new IllegalStateException("the controller " + found.get(0).name() + " cannot run: "
                        + refused.refusal().message());
            }
            clock.sleep(Duration.ofMillis(1));
            outcome = runOnce(driver, address(object).key());
        }
        return resultOf(outcome);
    }

    private static Outcome runOnce(ControllerDriver driver, Key key) throws InterruptedException {
        Refusal refusal = driver.toBegin(key).refusal();
        if (refusal != null) {
            return new Outcome.Refused(refusal);
        }
        driver.catchUp(key.namespace());
        return driver.run(key, Triggers.EXTERNAL);
    }

    private static Result resultOf(Outcome outcome) throws Exception {
        if (!(outcome instanceof Outcome.Failed failure)) {
            return outcome instanceof Outcome.Succeeded success ? success.result() : Result.done();
        }
        if (failure.cause() instanceof Error error) {
            throw error;
        }
        Refusal wait = Refusal.waitIn(failure.cause()).orElseThrow(() -> (Exception) failure.cause());
        return Result.waiting(wait.reason().word, wait.message());
    }

    /**
     * What the last reconcile wrote, in order, without Events. An apply that would have changed nothing is not among
     * them.
     */
    public List<Write> writes() {
        return List.copyOf(writes);
    }

    private MemoryObjects.Address address(HasMetadata object) {
        if (object.getMetadata() == null || object.getMetadata().getName() == null) {
            throw new IllegalArgumentException("the " + object.getKind() + " has no name");
        }
        Key key = Key.of(object);
        Kind<?> kind = new Kind<>(object.getApiVersion(), object.getKind(), typeOf(object), "");
        if (!key.namespace().isEmpty()
                || kinds.in(kind.apiVersion()).noneMatch(each -> each.kind().equals(kind.name()))) {
            kinds.add(kind, !key.namespace().isEmpty());
        }
        return address(kind, key);
    }

    private MemoryObjects.Address address(Kind<?> kind, Key key) {
        MemoryKinds.Served served = kinds.in(kind.apiVersion())
                .filter(each -> each.kind().equals(kind.name()))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "no controller declares " + kind + ", and no object of it was given"));
        return new MemoryObjects.Address(
                served,
                new Key(
                        !served.namespaced() ? "" : key.namespace().isEmpty() ? NAMESPACE : key.namespace(),
                        key.name()),
                "",
                "test",
                false);
    }

    @SuppressWarnings("unchecked") // An object is of its own class.
    private static <T extends HasMetadata> Class<T> typeOf(T object) {
        return (Class<T>) object.getClass();
    }

    private JsonCodec classes() {
        return services.clients().classes();
    }

    private <T> T decode(JsonNode tree, Class<T> type) {
        try {
            return classes().decode(Json.bytes(tree), type);
        } catch (JsonCodec.Mismatch e) {
            throw new IllegalArgumentException("the object does not fit " + type.getName() + e.getMessage(), e);
        }
    }

    @Override
    public void close() {
        manager.close();
    }
}
