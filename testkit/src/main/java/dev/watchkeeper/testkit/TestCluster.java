package dev.watchkeeper.testkit;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.PodBehavior;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.testkit.internal.schema.ReadyStatus;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import io.fabric8.kubernetes.api.model.rbac.ClusterRole;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBindingBuilder;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBuilder;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.Role;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** One test's view of a control plane: a namespace of its own, and things that are closed when the test ends. */
public final class TestCluster implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final ControlPlane plane;
    private final Deque<AutoCloseable> owned = new ConcurrentLinkedDeque<>();
    private final MovableTime time = new MovableTime();
    private final String namespace;
    private final KubernetesClient client;

    /** {@link ControlPlaneExtension} does this for its shared control plane. */
    public TestCluster(ControlPlane plane) {
        this.plane = plane;
        namespace = newNamespace();
        client = closing(new KubernetesClientBuilder().withConfig(config()).build());
    }

    /** The control plane, which other tests may be using as well. */
    public ControlPlane controlPlane() {
        return plane;
    }

    /** This test's namespace. */
    public String namespace() {
        return namespace;
    }

    /** An administrator's fabric8 client. An object that names no namespace goes into this test's. */
    public KubernetesClient client() {
        return client;
    }

    /** Creates one more namespace, and returns its name. */
    public String newNamespace() {
        return plane.client()
                .resource(new NamespaceBuilder()
                        .withNewMetadata()
                        .withGenerateName("test-")
                        .endMetadata()
                        .build())
                .create()
                .getMetadata()
                .getName();
    }

    /** An administrator's configuration, with this test's namespace as the default. */
    public Config config() {
        Config config = plane.config();
        config.setNamespace(namespace);
        return config;
    }

    /** The configuration of a new service account that may do, in all namespaces, just what the rules allow. */
    public Config configWith(List<PolicyRule> rules) {
        String name = "test-" + UUID.randomUUID();
        client.resource(new ServiceAccountBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .endMetadata()
                        .build())
                .create();
        client.resource(new ClusterRoleBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .endMetadata()
                        .withRules(rules)
                        .build())
                .create();
        client.resource(new ClusterRoleBindingBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .endMetadata()
                        .withNewRoleRef("rbac.authorization.k8s.io", "ClusterRole", name)
                        .addNewSubject()
                        .withKind("ServiceAccount")
                        .withNamespace(namespace)
                        .withName(name)
                        .endSubject()
                        .build())
                .create();
        Config config = config();
        config.setOauthToken(client.serviceAccounts()
                .withName(name)
                .tokenRequest()
                .getStatus()
                .getToken());
        return config;
    }

    /** The same for the rules of every Role and ClusterRole in a manifest. */
    public Config configWith(Path manifest) {
        try (InputStream in = Files.newInputStream(manifest)) {
            return configWith(client.load(in).items().stream()
                    .flatMap(object -> object instanceof ClusterRole role
                            ? role.getRules().stream()
                            : object instanceof Role role ? role.getRules().stream() : Stream.empty())
                    .toList());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A manager's builder, confined to this test's namespace until you give it other {@code namespaces}. */
    public Manager.Builder builder() {
        return Internals.embed(Manager.builder(), time)
                .cluster(Cluster.of(config()))
                .namespaces(Namespaces.of(namespace));
    }

    /** A manager for this test's namespace, not yet started, that is closed with the test. */
    public Manager manager() {
        return closing(builder().build());
    }

    /**
     * Moves {@code context.now()} forward for the managers of {@link #builder()} and {@link #manager()}. Their retries
     * and delayed reconciles come that much sooner. The API server's time stays as it is.
     */
    public void advance(Duration span) {
        time.advance(span);
    }

    /** A new proxy in front of the API server, closed with the test. */
    public FaultProxy proxy() {
        return closing(new FaultProxy(plane));
    }

    /** Closes something when the test ends, last first. */
    public <C extends AutoCloseable> C closing(C resource) {
        owned.push(resource);
        return resource;
    }

    /** Waits up to a minute for an object in this namespace to exist and meet a condition, and returns it. */
    public <T extends HasMetadata> T await(Class<T> type, String name, Predicate<T> condition) {
        var last = new AtomicReference<T>();
        await(
                () -> {
                    T object = client.resources(type).withName(name).get();
                    last.set(object);
                    return object != null && condition.test(object);
                },
                () -> type.getSimpleName() + " " + name + " did not meet the condition; it is "
                        + (last.get() == null
                                ? "absent"
                                : last.get() instanceof Secret
                                        ? "present"
                                        : "\n"
                                                + client.getKubernetesSerialization()
                                                        .asYaml(last.get()))
                        + warnings());
        return requireNonNull(last.get());
    }

    /** The cause is often with another object, such as a Pod that cannot be scheduled. */
    private String warnings() {
        return client.v1().events().withField("type", "Warning").list().getItems().stream()
                .limit(20)
                .map(event -> "\nWarning " + event.getReason() + " on "
                        + event.getInvolvedObject().getKind() + " "
                        + event.getInvolvedObject().getName() + ": " + event.getMessage())
                .collect(Collectors.joining());
    }

    /**
     * Waits for a workload in this namespace to exist, and writes the status of one that has rolled out. For tests
     * without {@link WithWorkloads}.
     */
    public <T extends HasMetadata> void markReady(Class<T> type, String name) {
        ObjectNode patch = Json.object().set("status", ReadyStatus.of(Json.treeOf(await(type, name, any -> true))));
        client.resources(type)
                .withName(name)
                .subresource("status")
                .patch(PatchContext.of(PatchType.JSON_MERGE), Json.text(patch));
    }

    /**
     * Makes some Pods of this namespace fail, crash-loop or hang, until the test ends or a later call says otherwise.
     * Needs {@link WithWorkloads}.
     */
    public void simulate(Predicate<Pod> pods, PodBehavior behavior) {
        closing(plane.simulate(pod -> namespace.equals(pod.getMetadata().getNamespace()) && pods.test(pod), behavior));
    }

    /**
     * Generates objects from the schema of each of two versions, and takes them through the other. Each must be valid
     * there, and come back unchanged. The conversion webhook must be running.
     */
    public void assertRoundTrips(Class<? extends HasMetadata> older, Class<? extends HasMetadata> newer) {
        new RoundTrips(client, Kind.of(older), Kind.of(newer)).check();
        new RoundTrips(client, Kind.of(newer), Kind.of(older)).check();
    }

    /** Waits up to a minute for an object in this namespace to be gone. */
    public void awaitGone(Class<? extends HasMetadata> type, String name) {
        await(
                () -> client.resources(type).withName(name).get() == null,
                () -> type.getSimpleName() + " " + name + " is still there");
    }

    /** Waits up to a minute for a manager to be ready, with nothing due or running and no reconcile for 300 ms. */
    public void awaitQuiescence(Manager manager) {

        var quietSince = new AtomicLong(System.nanoTime());
        var lastCount = new AtomicLong(-1);
        await(
                () -> {
                    long count = (long) sum(manager, "controller.runtime.reconcile");
                    boolean busy = !manager.problems().isEmpty()
                            || sum(manager, "workqueue.depth") + sum(manager, "controller.runtime.active.workers") > 0;
                    if (lastCount.getAndSet(count) != count || busy) {
                        quietSince.set(System.nanoTime());
                    }
                    return System.nanoTime() - quietSince.get() > MILLISECONDS.toNanos(300);
                },
                () -> "the manager did not come to rest: " + manager.problems() + manager.findings());
    }

    private static double sum(Manager manager, String meter) {
        return manager.metrics().find(meter).meters().stream()
                .mapToDouble(each -> each.measure().iterator().next().getValue())
                .sum();
    }

    static void await(BooleanSupplier condition, Supplier<String> failure) {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError(failure.get());
            }
            try {
                Thread.sleep(25);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new AssertionError("interrupted while waiting", e);
            }
        }
    }

    @Override
    public void close() {
        AssertionError failure = null;
        for (AutoCloseable next = owned.poll(); next != null; next = owned.poll()) {
            try {
                next.close();
            } catch (Exception e) {
                failure = failure != null ? failure : new AssertionError("cannot close " + next, e);
            }
        }
        if (failure != null) {
            throw failure;
        }
    }
}
