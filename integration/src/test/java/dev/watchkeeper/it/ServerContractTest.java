package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.testkit.InMemoryCluster;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.assertj.core.api.ThrowableAssert;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a controller sees of a server, which must be the same in memory as on the real one. */
class ServerContractTest extends ClusterTest {
    private Client client;
    private String namespace;

    private void connect(boolean inMemory) {
        var built = new AtomicReference<Manager>();
        cluster.closing(InMemoryCluster.running(built::set));
        client = inMemory ? built.get().client() : admin;
        namespace = inMemory ? "default" : cluster.namespace();
    }

    private static void assertRefused(int code, ThrowableAssert.ThrowingCallable request) {
        assertThatThrownBy(request)
                .isInstanceOfSatisfying(
                        ApiException.class, e -> assertThat(e.code()).isEqualTo(code));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anApplyRemovesItsOwnFieldsAndLeavesOthers(boolean inMemory) {
        connect(inMemory);
        ConfigMap first =
                client.apply(map("a", "1").edit().addToData("dropped", "x").build());
        client.patch(first, Map.of("data", Map.of("patched", "y", "value", "drift")));
        ConfigMap second = client.apply(map("a", "1"));
        assertThat(second.getData()).isEqualTo(Map.of("value", "1", "patched", "y"));
        assertThat(client.apply(map("a", "1")).getMetadata().getResourceVersion())
                .isEqualTo(second.getMetadata().getResourceVersion());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void versionsAndUidsAreEnforced(boolean inMemory) {
        connect(inMemory);
        ConfigMap first = client.create(map("a", "1"));
        assertRefused(409, () -> client.create(map("a", "1")));
        client.update(first.edit().addToData("more", "").build());
        assertRefused(409, () -> client.update(first));
        assertThat(client.delete(first)).isTrue();
        assertRefused(404, () -> client.patch(first, Map.of("data", Map.of("late", ""))));
        client.create(map("a", "2"));
        assertThat(client.delete(first)).isFalse();
        assertThat(client.fetchAll(ConfigMap.class, namespace, Selector.of("side", "in")))
                .hasSize(1);
        assertThat(client.fetchAll(ConfigMap.class, namespace, Selector.of("side", "out")))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void statusAndSpecAreWrittenApartAndOnlyTheSpecIsAGeneration(boolean inMemory) {
        connect(inMemory);
        Deployment web = client.create(ChildrenTest.deployment("web", "web")
                .edit()
                .withNewStatus()
                .withReplicas(9)
                .endStatus()
                .build());
        assertThat(Json.treeOf(web).at("/status/replicas").asInt(0)).isZero();
        assertThat(label(client.applyStatus(web, Map.of("replicas", 1)))
                        .getMetadata()
                        .getGeneration())
                .isEqualTo(1);
        client.scale(web, 3);
        Deployment scaled = client.jsonPatch(web, List.of(Map.of("op", "test", "path", "/spec/replicas", "value", 3)));
        assertThat(scaled.getMetadata().getGeneration()).isEqualTo(2);
        assertThat(scaled.getStatus().getReplicas()).isEqualTo(1);
    }

    private <T extends HasMetadata> T label(T object) {
        return client.patch(object, Map.of("metadata", Map.of("labels", Map.of("a", "b"))));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFinalizerHoldsAnObjectAndStringDataBecomesData(boolean inMemory) {
        connect(inMemory);
        Secret held = client.create(OwnershipTest.secret("s")
                .edit()
                .addToStringData("k", "v")
                .editMetadata()
                .withFinalizers("example.com/hold")
                .endMetadata()
                .build());
        assertThat(held.getData()).isEqualTo(Map.of("k", "dg=="));
        client.dryRun().patch(held, Map.of("metadata", Map.of("finalizers", List.of())));
        client.delete(held);
        assertThat(client.fetch(Secret.class, Key.of(held)).orElseThrow().isMarkedForDeletion())
                .isTrue();
        client.patch(held, Map.of("metadata", Map.of("finalizers", List.of())));
        assertThat(client.fetch(Secret.class, Key.of(held))).isEmpty();
    }

    @Test
    void inMemoryAReconcileRunsOnTheCallerThrowsAndCleansUp() throws Exception {
        List<Thread> threads = new ArrayList<>();
        var unit = cluster.closing(InMemoryCluster.running(manager -> manager.controller(Widget.class)
                .reportsReady()
                .finalizer("example.com/f", (widget, context) -> threads.add(Thread.currentThread()))
                .reconcile((widget, context) -> {
                    throw new IOException("size " + widget.getSpec().size());
                })));
        Widget widget = unit.give(Widget.of("w", 1));
        assertThatThrownBy(() -> unit.reconcile(widget))
                .isInstanceOf(IOException.class)
                .hasMessage("size 1");
        assertThat(unit.get(Widget.class, "w").orElseThrow().conditions())
                .extracting(Condition::getStatus)
                .containsExactly("False");

        unit.delete(widget);
        unit.reconcile(widget);
        assertThat(threads).containsExactly(Thread.currentThread());
        assertThat(unit.get(Widget.class, "w")).isEmpty();
    }
}
