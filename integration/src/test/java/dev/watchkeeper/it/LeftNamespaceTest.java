package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.Config;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** A namespace leaves the selection while its objects have our finalizer. */
class LeftNamespaceTest extends ClusterTest {
    private final Queue<String> cleaned = new ConcurrentLinkedQueue<>();

    private Manager install(String team, Config config) {
        Manager manager = manager(builder -> builder.cluster(Cluster.of(config))
                .diagnoseAfter(Duration.ofSeconds(1))
                .namespaces(Namespaces.labelled(cluster.namespace() + "=" + team)));
        manager.controller(Watch.of(Secret.class))
                .finalizer("example.com/" + cluster.namespace(), (secret, context) -> cleaned.add(team))
                .reconcile((secret, context) -> Result.done());
        return manager.start();
    }

    private Secret heldByTeamA(Config config, Consumer<Manager> afterLeaving) {
        Namespace namespace = label(
                admin.fetch(Namespace.class, new Key("", cluster.namespace())).orElseThrow(), cluster.namespace(), "a");
        Manager manager = install("a", config);
        admin.create(OwnershipTest.secret("s"));
        Secret held = cluster.await(
                Secret.class,
                "s",
                secret -> !secret.getMetadata().getFinalizers().isEmpty());
        label(namespace, cluster.namespace(), "nobody");
        afterLeaving.accept(manager);
        return held;
    }

    private static void awaitFinding(Manager manager, String code) {
        await().untilAsserted(() ->
                assertThat(manager.findings()).extracting(Finding::code).contains(code));
    }

    @Test
    void theInstallThatHadItCleansItUpEvenAfterARestartAndNoOtherDoes() {
        admin.delete(heldByTeamA(cluster.config(), Manager::close));
        awaitFinding(install("b", cluster.config()), "stuck-finalizer");
        install("a", cluster.config());
        cluster.awaitGone(Secret.class, "s");
        assertThat(cleaned).containsExactly("a");
    }

    @Test
    void withoutThePermissionToSeeItThereIsAFinding() {
        proxy.inject(request -> request.path().equals("/api/v1/secrets"), Fault.answer(403, "{}"));
        heldByTeamA(proxy.route(cluster.config()), manager -> {
            awaitFinding(manager, "missing-permission");
            assertThat(manager.problems()).isEmpty();
        });
    }
}
