package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** A namespace, a proxy, and short ways to say what most tests say. */
@ExtendWith(ControlPlaneExtension.class)
abstract class ClusterTest {
    static final Duration MINUTE = Duration.ofMinutes(1);
    static final Duration STALL = Duration.ofSeconds(4);
    static final Predicate<FaultProxy.Request> ANY = request -> true;
    static final Predicate<FaultProxy.Request> WATCH = FaultProxy.Request::isWatch;
    static final Predicate<FaultProxy.Request> LIST = FaultProxy.Request::isList;
    static final Predicate<FaultProxy.Request> WRITE = request -> request.isWrite() && !request.isFor("events");
    static final String EXPIRED =
            "{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"metadata\":{},\"code\":410}}\n";

    static {
        org.awaitility.Awaitility.setDefaultTimeout(MINUTE);
        // Most polls are requests, and a long wait would keep the server busy with them.
        org.awaitility.Awaitility.setDefaultPollInterval(
                (count, last) -> Duration.ofMillis(Math.min(20 + 3L * count, 150)));
        org.awaitility.Awaitility.doNotCatchUncaughtExceptionsByDefault();
    }

    TestCluster cluster;
    FaultProxy proxy;
    /** Someone else: it goes straight to the server, and shares no cache. */
    Client admin;

    @BeforeEach
    void connect(TestCluster shared) {
        cluster = choose(shared);
        synchronized (ClusterTest.class) {
            if (cluster.client().getApiResources("test.watchkeeper.dev/v1") == null) {
                cluster.controlPlane().installCrd(Widget.crd("test.watchkeeper.dev", "Widget"));
            }
        }
        proxy = cluster.proxy();
        admin = cluster.manager().client();
    }

    TestCluster choose(TestCluster shared) {
        return shared;
    }

    Cluster proxied() {
        return Cluster.of(proxy.route(cluster.config()));
    }

    Manager manager() {
        return manager(UnaryOperator.identity());
    }

    Manager manager(UnaryOperator<Manager.Builder> options) {
        return cluster.closing(
                options.apply(cluster.builder().cluster(proxied())).build());
    }

    Watch<ConfigMap> maps() {
        return Watch.of(ConfigMap.class).in(cluster.namespace());
    }

    /** An informer that notices a stall within seconds, and retries quickly. */
    <T extends HasMetadata> Informer<T> informer(Watch<T> watch) {
        return cluster.closing(Informer.open(proxied().withStallTimeout(STALL), watch));
    }

    static <T extends HasMetadata> Heard<T> listen(Informer<T> informer) {
        var heard = new Heard<T>();
        informer.subscribe(heard);
        return heard;
    }

    static ConfigMap map(String name, String value) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels("side", "in")
                .endMetadata()
                .addToData("value", value)
                .build();
    }

    ConfigMap create(String name) {
        return admin.create(map(name, "first"));
    }

    <T extends HasMetadata> T label(T object, String label, String value) {
        return admin.patch(object, Map.of("metadata", Map.of("labels", Map.of(label, value))));
    }

    Key key(String name) {
        return new Key(cluster.namespace(), name);
    }

    /** Makes changes that the watch misses, and that the server has forgotten by the time it is back. */
    void inAGap(Runnable changes) {
        try (FaultProxy.Rule outage = proxy.inject(ANY, Fault.cut())) {
            await().until(() -> {
                proxy.cut(ANY);
                return outage.hits() > 0;
            });
            changes.run();
            proxy.inject(WATCH, Fault.answer(200, EXPIRED), 1);
        }
    }

    static PolicyRule rule(String group, String resource, String... verbs) {
        return new PolicyRuleBuilder()
                .withApiGroups(group)
                .withResources(resource)
                .withVerbs(verbs)
                .build();
    }

    static String newGroup() {
        return "g" + UUID.randomUUID().toString().substring(24) + ".example.com";
    }

    static GenericKubernetesResource untyped(Kind<?> kind, String name, Map<String, ?> spec) {
        return new GenericKubernetesResourceBuilder()
                .withApiVersion(kind.apiVersion())
                .withKind(kind.name())
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .addToAdditionalProperties("spec", spec)
                .build();
    }

    /** The status, a space, and the body. */
    static String get(Manager manager, String path) throws IOException {
        var connection =
                (HttpURLConnection) URI.create(url(manager) + path).toURL().openConnection();
        int code = connection.getResponseCode();
        try (InputStream body = code == 200 ? connection.getInputStream() : connection.getErrorStream()) {
            return code + " " + new String(body.readAllBytes(), UTF_8);
        }
    }

    static String url(Manager manager) {
        return "http://127.0.0.1:" + manager.address().orElseThrow().getPort();
    }

    Spawned spawn(Class<?> main, Object... arguments) {
        return cluster.closing(Spawned.java(main, arguments));
    }

    Path kubeconfig() {
        return cluster.controlPlane().kubeconfig();
    }

    /** A program that CI installs. Without it the test is skipped, except in CI. */
    static Path program(String... names) {
        Optional<Path> found = Arrays.stream(names)
                .flatMap(name -> new Programs(System.getenv(), line -> {}).onPath(name).stream())
                .findFirst();
        return required(found, names[0]);
    }

    static <V> V required(Optional<V> found, String what) {
        if (found.isEmpty() && !"true".equals(System.getenv("CI"))) {
            System.err.println("Skipping a test: " + what + " is not installed");
            Assumptions.abort(what + " is not installed");
        }
        return found.orElseThrow(() -> new AssertionError(what + " is not installed"));
    }
}
