package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.webhook.Webhooks;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Children under mutating webhooks, on a control plane of their own. */
class AdmissionTest extends OwnPlaneTest {

    private static Pod pod(String argument, String label) {
        return new PodBuilder()
                .withNewMetadata()
                .withName("db")
                .addToLabels("tier", label)
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("main")
                .withImage("db")
                .withArgs(argument)
                .withNewResources()
                .addToRequests("cpu", new Quantity("100m"))
                .endResources()
                .endContainer()
                .endSpec()
                .build();
    }

    private Pod converge(Widget widget) {
        admin.apply(widget);
        cluster.await(Widget.class, "w", each -> Rollout.of(each).isDone());
        return admin.fetch(Pod.class, key("db")).orElseThrow();
    }

    @Test
    void aPodIsReplacedForWhatItsOwnerChangesAndNotForWhatAWebhookDoes() {
        serve(Webhooks.builder(cluster.manager()).mutate(Pod.class, (pod, request) -> {
            if (request.previous().isEmpty()) {
                pod.getSpec()
                        .getContainers()
                        .get(0)
                        .getResources()
                        .getRequests()
                        .put("cpu", new Quantity("250m"));
                pod.getSpec()
                        .getVolumes()
                        .add(new VolumeBuilder()
                                .withName("token-" + UUID.randomUUID())
                                .withNewEmptyDir()
                                .endEmptyDir()
                                .build());
            }
        }));
        await().until(() ->
                !admin.dryRun().create(pod("", "")).getSpec().getVolumes().isEmpty());
        Manager manager = manager();
        Controller<Widget> controller = manager.controller(Widget.class)
                .reportsReady()
                .owns(Pod.class)
                .reconcile((widget, context) -> {
                    int size = widget.getSpec().size();
                    context.apply(pod("v" + size / 10, "t" + size), Apply.replacing(Propagation.BACKGROUND));
                    return Result.done();
                });
        manager.start();
        String first = converge(Widget.of("w", 1)).getMetadata().getUid();

        Pod relabelled = converge(Widget.of("w", 2));
        assertThat(relabelled.getMetadata().getUid()).isEqualTo(first);
        assertThat(relabelled.getMetadata().getLabels()).containsEntry("tier", "t2");
        cluster.awaitQuiescence(manager);
        long writes = proxy.count(WRITE);
        controller.trigger(key("w"));
        cluster.awaitQuiescence(manager);
        assertThat(proxy.count(WRITE)).isEqualTo(writes);

        assertThat(converge(Widget.of("w", 10)).getSpec().getContainers().get(0).getArgs())
                .containsExactly("v1");
    }

    @Test
    void aChildElsewhereThatWouldLoseItsMarksIsRefusedUntilThePolicyKeepsThem() {
        String far = cluster.newNamespace();
        var strips = new AtomicBoolean(true);
        var attempts = new AtomicInteger();
        serve(Webhooks.builder(cluster.manager()).mutate(ConfigMap.class, (map, request) -> {
            if (strips.get()) {
                map.getMetadata().setLabels(Map.of());
            }
        }));
        ConfigMap child = map("child", "x")
                .edit()
                .editMetadata()
                .withNamespace(far)
                .endMetadata()
                .build();
        await().until(() ->
                admin.dryRun().create(child).getMetadata().getLabels().isEmpty());
        Manager manager = manager();
        manager.controller(Widget.class)
                .reportsReady()
                .backoff(Duration.ofMillis(20), Duration.ofMillis(20))
                .ownsElsewhere(Watch.of(ConfigMap.class).in(far))
                .reconcile((widget, context) -> {
                    attempts.set(context.attempt());
                    context.apply(child);
                    return Result.done();
                });
        manager.start();
        admin.create(Widget.of("w", 1));

        cluster.await(
                Widget.class, "w", widget -> widget.conditions().toString().contains("would outlive its owner"));
        await().until(() -> attempts.get() > 5);
        assertThat(admin.fetchAll(ConfigMap.class, far, Selector.everything())).isEmpty();
        assertThat(proxy.count(WRITE.and(request ->
                        request.isFor("configmaps") && request.method().equals("DELETE"))))
                .isOne();

        strips.set(false);
        cluster.await(Widget.class, "w", widget -> Rollout.of(widget).isDone());
    }

    @Test
    void aWitnessThatLosesItsReferenceIsAFindingAndNoSignOfAnOrphaning() {
        serve(Webhooks.builder(cluster.manager())
                .mutate(Lease.class, (lease, request) -> lease.getMetadata().setOwnerReferences(List.of())));
        ConfigMap owner = create("o");
        Lease probe = new LeaseBuilder()
                .withNewMetadata()
                .withName("probe")
                .withNamespace(cluster.namespace())
                .endMetadata()
                .build();
        probe.addOwnerReference(owner);
        await().until(() ->
                admin.dryRun().create(probe).getMetadata().getOwnerReferences().isEmpty());
        Manager manager = manager();
        manager.controller(ConfigMap.class)
                .ownsElsewhere(Watch.of(Secret.class).in(cluster.namespace()))
                .reconcile((map, context) -> {
                    context.apply(OwnershipTest.secret("child"));
                    return Result.done();
                });
        cluster.awaitQuiescence(manager.start());
        assertThat(manager.findings())
                .singleElement()
                .satisfies(finding -> assertThat(finding.evidence()).contains("witness", "owner reference"));

        admin.delete(owner);

        cluster.awaitGone(Secret.class, "child");
    }

    @Test
    void anOwnerThatLosesItsAnnotationsIsStillReconciledAndAFindingSaysSo() {
        serve(Webhooks.builder(cluster.manager())
                .mutate(ConfigMap.class, (map, request) -> map.getMetadata().setAnnotations(Map.of())));
        ConfigMap annotated = map("o", "")
                .edit()
                .editMetadata()
                .addToAnnotations("a", "b")
                .endMetadata()
                .build();
        await().until(() ->
                admin.dryRun().create(annotated).getMetadata().getAnnotations().isEmpty());
        label(
                admin.fetch(Namespace.class, new Key("", cluster.namespace())).orElseThrow(),
                "team",
                cluster.namespace());
        Set<String> named = ConcurrentHashMap.newKeySet();
        Manager manager = manager(options -> options.namespaces(Namespaces.labelled("team=" + cluster.namespace())));
        manager.controller(ConfigMap.class)
                .finalizer("example.com/f", (map, context) -> {})
                .reconcile((map, context) -> {
                    named.add(context.stableUid());
                    return Result.done();
                });
        manager.start();

        String uid = create("o").getMetadata().getUid();

        await().untilAsserted(() -> assertThat(named).containsExactly(uid));
        assertThat(manager.findings())
                .isNotEmpty()
                .allMatch(finding -> finding.code().equals("stripped-mark"));
    }
}
