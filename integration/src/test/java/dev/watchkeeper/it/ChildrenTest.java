package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Children that are kept, replaced, handed over, rolled, or somewhere else. Each test runs under the derived role. */
class ChildrenTest extends ClusterTest {
    static Deployment deployment(String name, String app) {
        return new DeploymentBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .withNewSpec()
                .withReplicas(2)
                .withNewSelector()
                .addToMatchLabels("app", app)
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .addToLabels("app", app)
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("main")
                .withImage("web:1")
                .endContainer()
                .endSpec()
                .endTemplate()
                .endSpec()
                .build();
    }

    private Manager operate(
            UnaryOperator<ControllerBuilder<Widget>> options, BiConsumer<Widget, Context<Widget>> body) {
        Consumer<Manager> install =
                manager -> options.apply(manager.controller(Widget.class).reportsReady())
                        .reconcile((widget, context) -> {
                            body.accept(widget, context);
                            return Result.done();
                        });
        Manager declared = cluster.manager();
        install.accept(declared);
        Manager manager =
                manager(builder -> builder.cluster(Cluster.of(proxy.route(cluster.configWith(declared.rbacRules())))));
        install.accept(manager);
        return manager.start();
    }

    private Widget converge(int size) {
        admin.apply(Widget.of("w", size));
        return cluster.await(Widget.class, "w", widget -> Rollout.of(widget).isDone());
    }

    private <T extends HasMetadata> T fetch(Class<T> type, String name) {
        return admin.fetch(type, key(name)).orElseThrow();
    }

    @Test
    void whatIsEnsuredOrKeptSurvivesAPruneUnchanged() {
        operate(builder -> builder.owns(ConfigMap.class), (widget, context) -> {
            context.ensure(
                    ConfigMap.class,
                    "password",
                    () -> map("password", UUID.randomUUID().toString()));
            if (widget.getSpec().size() == 1) {
                context.apply(map("spared", ""));
                context.apply(map("dropped", ""));
            }
            context.keep(ConfigMap.class, "spared");
            context.prune(ConfigMap.class);
        });
        converge(1);
        ConfigMap password = fetch(ConfigMap.class, "password");
        converge(2);
        cluster.awaitGone(ConfigMap.class, "dropped");
        assertThat(cluster.client().configMaps().list().getItems()).hasSize(2).contains(password);
    }

    @ParameterizedTest
    @EnumSource(Propagation.class)
    void anImmutableFieldReplacesTheChildAndAMistakeDoesNot(Propagation propagation) {
        operate(
                builder -> builder.owns(Deployment.class),
                (widget, context) -> context.apply(
                        deployment(
                                "web",
                                widget.getSpec().size() == 0
                                        ? "not a label"
                                        : "v" + widget.getSpec().size()),
                        Apply.replacing(propagation)));
        converge(1);
        String first = fetch(Deployment.class, "web").getMetadata().getUid();
        admin.apply(Widget.of("w", 0));
        cluster.await(
                Widget.class, "w", widget -> widget.conditions().toString().contains("not a label"));
        assertThat(fetch(Deployment.class, "web").getMetadata().getUid()).isEqualTo(first);

        converge(2);
        assertThat(fetch(Deployment.class, "web").getSpec().getSelector().getMatchLabels())
                .containsEntry("app", "v2");
    }

    @Test
    void aFieldThatIsHandedOverKeepsItsValueBeforeAndAfterTheOtherTakesIt() {
        operate(builder -> builder.owns(Deployment.class), (widget, context) -> {
            Deployment web = deployment("web", "web");
            web.getMetadata().setLabels(Map.of("size", "" + widget.getSpec().size()));
            if (widget.getSpec().size() == 1) {
                context.apply(web);
            } else {
                context.apply(web, Apply.handingOver("/spec/replicas"));
            }
        });
        converge(1);
        converge(2);
        assertThat(fetch(Deployment.class, "web").getSpec().getReplicas()).isEqualTo(2);
        admin.scale(fetch(Deployment.class, "web"), 7);
        converge(3);
        assertThat(fetch(Deployment.class, "web").getSpec().getReplicas()).isEqualTo(7);
    }

    @Test
    void onlyAChangeOfTheConfigurationChangesThePodTemplate() {
        operate(builder -> builder.owns(Deployment.class).owns(ConfigMap.class), (widget, context) -> {
            ConfigMap config = context.apply(map("config", "" + widget.getSpec().size() / 10));
            context.apply(deployment("web", "web"), Apply.rollingWith(config));
        });
        converge(1);
        converge(2);
        assertThat(fetch(Deployment.class, "web").getMetadata().getGeneration()).isEqualTo(1);
        converge(10);
        assertThat(fetch(Deployment.class, "web").getMetadata().getGeneration()).isEqualTo(2);
    }

    @ParameterizedTest
    @EnumSource(Propagation.class)
    void childrenElsewhereAreRepairedPrunedAndGoAsTheirOwnersDeletionSays(Propagation propagation) {
        String far = cluster.newNamespace();
        Manager manager = operate(builder -> builder.ownsElsewhere(ConfigMap.class), (widget, context) -> {
            for (int i = 0; i < widget.getSpec().size(); i++) {
                context.apply(map("far-" + i, "right")
                        .edit()
                        .editMetadata()
                        .withNamespace(far)
                        .endMetadata()
                        .build());
            }
            context.prune(ConfigMap.class);
        });
        Callable<List<String>> values = () -> admin.fetchAll(ConfigMap.class, far, Selector.everything()).stream()
                .map(map -> map.getData().get("value"))
                .toList();
        converge(2);
        admin.patch(
                admin.fetch(ConfigMap.class, new Key(far, "far-0")).orElseThrow(),
                Map.of("data", Map.of("value", "wrong")));
        await().until(values, List.of("right", "right")::equals);
        Widget owner = converge(1);
        await().until(values, List.of("right")::equals);

        cluster.awaitQuiescence(manager);
        admin.delete(owner, propagation);
        cluster.awaitGone(Widget.class, "w");
        assertThat(admin.fetchAll(ConfigMap.class, far, Selector.everything()))
                .hasSize(propagation == Propagation.ORPHAN ? 1 : 0);
    }

    @Test
    void childrenGoInOrderAndEachIsWaitedFor() {
        Manager manager = operate(
                builder -> builder.owns(ConfigMap.class)
                        .owns(Secret.class)
                        .finalizer(
                                "example.com/order",
                                (widget, context) -> context.deleteInOrder(List.of(ConfigMap.class, Secret.class))),
                (widget, context) -> {
                    context.apply(map("first", ""));
                    context.apply(OwnershipTest.secret("second"));
                });
        Widget owner = converge(1);
        admin.patch(
                fetch(ConfigMap.class, "first"), Map.of("metadata", Map.of("finalizers", List.of("example.com/hold"))));
        admin.delete(owner);
        cluster.await(ConfigMap.class, "first", HasMetadata::isMarkedForDeletion);
        cluster.awaitQuiescence(manager);
        assertThat(fetch(Secret.class, "second").isMarkedForDeletion()).isFalse();

        admin.patch(fetch(ConfigMap.class, "first"), Map.of("metadata", Map.of("finalizers", List.of())));
        cluster.awaitGone(Widget.class, "w");
        assertThat(admin.fetch(Secret.class, key("second"))).isEmpty();
    }

    private void awaitRefusal(int size, String cause) {
        admin.apply(Widget.of("w", size));
        cluster.await(
                Widget.class, "w", widget -> widget.conditions().toString().contains(cause));
    }

    @Test
    void whatIsNotOurChildIsNeverReplaced() {
        Deployment byHand = admin.create(deployment("web", "theirs"));
        operate(
                builder -> builder.owns(Deployment.class),
                (widget, context) -> context.apply(
                        deployment("web", "ours"), Apply.replacing(Propagation.BACKGROUND), Apply.adopting()));
        awaitRefusal(1, "immutable");
        assertThat(fetch(Deployment.class, "web")).isEqualTo(byHand);
    }

    private static Service service(String name, Integer nodePort) {
        return new ServiceBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .withNewSpec()
                .withType("NodePort")
                .addNewPort()
                .withPort(80)
                .withNodePort(nodePort)
                .endPort()
                .endSpec()
                .build();
    }

    @Test
    void aChildIsNotReplacedByOneWhosePortAnotherHolds() {
        int taken =
                admin.create(service("other", null)).getSpec().getPorts().get(0).getNodePort();
        operate(
                builder -> builder.owns(Service.class),
                (widget, context) -> context.apply(
                        service("web", widget.getSpec().size() == 1 ? null : taken),
                        Apply.replacing(Propagation.BACKGROUND)));
        converge(1);
        Service working = fetch(Service.class, "web");
        awaitRefusal(2, "already allocated");
        assertThat(fetch(Service.class, "web")).isEqualTo(working);
    }

    @Test
    void aServiceIsNotReplacedByOneThatAsksForAnAddressWhichMayNotBeFree() {
        String taken = admin.create(service("other", null)).getSpec().getClusterIP();
        operate(builder -> builder.owns(Service.class), (widget, context) -> {
            Service web = service("web", null);
            web.getSpec().setClusterIP(widget.getSpec().size() == 1 ? null : taken);
            context.apply(web, Apply.replacing(Propagation.BACKGROUND));
        });
        converge(1);
        Service working = fetch(Service.class, "web");

        awaitRefusal(2, "It is not replaced");

        assertThat(fetch(Service.class, "web")).isEqualTo(working);
    }

    @Test
    void replacingAFieldThatIsHandedOverIsRefused() {
        operate(
                builder -> builder.owns(Deployment.class),
                (widget, context) -> context.apply(
                        deployment("web", "web"),
                        Apply.replacing(Propagation.ORPHAN),
                        Apply.handingOver("/spec/replicas")));
        awaitRefusal(1, "cannot be combined");
    }
}
