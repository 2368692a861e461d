package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each member is another name for the one server. */
class MembersTest extends ClusterTest {
    private static final Cluster NOWHERE = Cluster.of(new io.fabric8.kubernetes.client.ConfigBuilder(Config.empty())
            .withMasterUrl("https://127.0.0.1:1")
            .build());

    @Test
    void aControllerRunsInEachMemberThatJoinsAndLeavingIsNoDeletion(@TempDir Path state) throws IOException {
        create("a");
        SqlStore store = cluster.closing(Stores.sqlite(state));
        Set<String> seen = ConcurrentHashMap.newKeySet();
        Manager manager =
                manager(options -> options.store(store).listen("127.0.0.1", 0).diagnoseAfter(Duration.ofSeconds(1)));
        manager.controller(ConfigMap.class)
                .onEveryMember()
                .onDeleted(gone -> seen.add("deleted"))
                .reconcile((map, context) -> {
                    seen.add(context.memberName().orElseThrow());
                    return Result.done();
                });
        manager.members().join("dead", NOWHERE);
        manager.members().join("first", Cluster.of(cluster.config()));
        manager.start().members().join("second", Cluster.of(cluster.config()));

        await().untilAsserted(() -> {
            assertThat(seen).containsExactlyInAnyOrder("first", "second");
            assertThat(manager.findings())
                    .singleElement()
                    .satisfies(finding -> assertThat(finding.subject()).endsWith("@dead"));
        });
        assertThat(get(manager, "/readyz")).startsWith("200").contains("@dead");
        assertThat(get(manager, "/metrics"))
                .contains("watchkeeper_member_ready{member=\"dead\"} 0", "controller=\"configmap@first\"");
        assertThat(manager.rbacRules()).noneMatch(rule -> rule.getResources().contains("configmaps"));
        assertThat(manager.members().rbacRules())
                .anyMatch(rule -> rule.getResources().contains("configmaps")
                        && rule.getVerbs().contains("watch"));

        manager.members().leave("first");
        assertThat(get(manager, "/metrics")).doesNotContain("@first");
        assertThat(seen).doesNotContain("deleted");
    }

    @Test
    void aMemberThatHangsGetsOneRequestAndTheOthersAreServedButNotPrunedUntilItLeaves() {
        String healthy = cluster.newNamespace();
        String slow = cluster.newNamespace();
        proxy.inject(WRITE.and(request -> request.path().contains(slow)), Fault.stall());
        IntStream.range(0, 8).forEach(i -> admin.create(Widget.of("w" + i, 1)));
        Manager manager = manager(options -> options.shutdownTimeout(Duration.ofMillis(100)));
        manager.members().join("healthy", Cluster.of(cluster.config()));
        manager.members().join("slow", proxied());
        manager.controller(Widget.class)
                .ownsInMembers(Watch.of(ConfigMap.class).in(healthy, slow))
                .reconcile((widget, context) -> {
                    context.forEachMember(member -> {
                        ConfigMap child = map(
                                widget.getMetadata().getName() + "-"
                                        + widget.getSpec().size(),
                                "x");
                        child.getMetadata().setNamespace(member.name().equals("slow") ? slow : healthy);
                        member.apply(child);
                        if (member.name().equals("healthy")) {
                            member.prune(ConfigMap.class);
                        }
                    });
                    return Result.done();
                });
        manager.start();
        Supplier<List<String>> children =
                () -> admin.fetchAll(ConfigMap.class, healthy, Selector.of("side", "in")).stream()
                        .map(map -> map.getMetadata().getName())
                        .toList();
        await().until(() -> children.get().size() >= 7
                && proxy.count(WRITE.and(request -> request.path().contains(slow))) > 0);

        admin.fetchAll(Widget.class, cluster.namespace(), Selector.everything())
                .forEach(widget -> admin.patch(widget, Map.of("spec", Map.of("size", 2))));

        await().until(() ->
                children.get().stream().filter(name -> name.endsWith("-2")).count() == 8);
        assertThat(children.get()).as("every reconcile has thrown").hasSizeGreaterThanOrEqualTo(15);
        assertThat(proxy.count(WRITE.and(request -> request.path().contains(slow))))
                .isOne();

        manager.members().leave("slow");
        await().untilAsserted(() -> assertThat(children.get()).hasSize(8).allMatch(name -> name.endsWith("-2")));
    }

    @Test
    void aMemberIsPrunedOnlyByAReconcileThatIsDone() {
        String far = cluster.newNamespace();
        Manager manager = manager();
        manager.members().join("eu", Cluster.of(cluster.config()));
        manager.controller(Widget.class)
                .reportsReady()
                .ownsInMembers(Watch.of(ConfigMap.class).in(far))
                .reconcile((widget, context) -> {
                    int size = widget.getSpec().size();
                    context.forEachMember(member -> {
                        member.apply(mapIn(far, "child-" + size));
                        member.prune(ConfigMap.class);
                    });
                    if (size == 3) {
                        throw new TerminalException("no");
                    }
                    return size == 2 ? Result.waiting("Later", "") : Result.done();
                });
        manager.start();

        for (int size = 1; size <= 4; size++) {
            long generation = admin.apply(Widget.of("w", size)).getMetadata().getGeneration();
            cluster.await(
                    Widget.class,
                    "w",
                    widget -> widget.conditions().stream()
                            .anyMatch(each -> each.getObservedGeneration() == generation
                                    && !each.getReason().equals("MemberUnavailable")));
            assertThat(admin.fetchAll(ConfigMap.class, far, Selector.everything()))
                    .hasSize(size == 4 ? 1 : size);
        }
    }

    private static ConfigMap mapIn(String namespace, String name) {
        return map(name, "x")
                .edit()
                .editMetadata()
                .withNamespace(namespace)
                .endMetadata()
                .build();
    }

    private Manager hubOf(String far) {
        Manager manager = manager(options -> options.diagnoseAfter(Duration.ofSeconds(1)));
        manager.members().joinFromSecrets(cluster.namespace(), Selector.parse("member"));
        manager.controller(Widget.class)
                .reportsReady()
                .backoff(Duration.ofMinutes(10), Duration.ofMinutes(10))
                .ownsInMembers(Watch.of(ConfigMap.class).in(far))
                .reconcile((widget, context) -> {
                    context.forEachMember(member ->
                            member.apply(mapIn(far, widget.getMetadata().getName())));
                    return Result.done();
                });
        return manager.start();
    }

    private Secret enrolment() throws IOException {
        return new SecretBuilder()
                .withNewMetadata()
                .withName("eu")
                .addToLabels("member", "yes")
                .endMetadata()
                .addToStringData("kubeconfig", Files.readString(kubeconfig()))
                .build();
    }

    @ParameterizedTest
    @ValueSource(strings = {"comes back", "is retired by its Secret", "is retired by the program"})
    void anOwnerWaitsForAMemberWhoseSecretHasGoneEvenAcrossARestart(String fate) throws IOException {
        String far = cluster.newNamespace();
        Secret secret = admin.create(enrolment());
        Widget owner = admin.create(Widget.of("w", 1));
        try (Manager first = hubOf(far)) {
            cluster.await(
                    Widget.class,
                    "w",
                    widget -> Rollout.of(widget).isDone()
                            && widget.getMetadata().getAnnotations().containsValue("eu"));
            assertThat(first.members().names()).containsExactly("eu");
        }

        admin.delete(secret);
        admin.delete(owner);
        Manager second = hubOf(far);
        await().untilAsserted(() -> assertThat(second.findings())
                .anySatisfy(finding -> assertThat(finding.code() + finding.evidence())
                        .contains("stuck-finalizer", "member eu", "retired=true")));
        switch (fate) {
            case "comes back" -> admin.create(enrolment());
            case "is retired by the program" -> second.members().leave("eu");
            default ->
                admin.create(enrolment()
                        .edit()
                        .withStringData(Map.<String, String>of())
                        .editMetadata()
                        .addToAnnotations("watchkeeper.dev/retired", "True")
                        .endMetadata()
                        .build());
        }

        cluster.awaitGone(Widget.class, "w");
        assertThat(admin.fetchAll(ConfigMap.class, far, Selector.everything()))
                .hasSize(fate.equals("comes back") ? 0 : 1);
    }

    @Test
    void anOwnerStillWaitsForAVanishedMemberAfterKubectlReplace() throws IOException {
        Secret secret = admin.create(enrolment());
        admin.create(Widget.of("w", 1));
        Manager manager = hubOf(cluster.newNamespace());
        Predicate<Widget> listsIt =
                widget -> widget.getMetadata().getAnnotations().containsValue("eu");
        cluster.await(Widget.class, "w", listsIt);
        admin.delete(secret);
        await().until(() -> manager.members().names().isEmpty());
        cluster.awaitQuiescence(manager);

        // The controller looks at its members on a timer, so its status write may still come.
        await().ignoreExceptionsMatching(
                        e -> e instanceof KubernetesClientException refusal && refusal.getCode() == 409)
                .until(() -> cluster.client().resource(Widget.of("w", 2)).update() != null);

        cluster.await(Widget.class, "w", listsIt.and(widget -> widget.getSpec().size() == 2));
    }

    @Test
    void aChildThatTwoNamesOfOneClusterShareStaysWhileOneOfThemHasVanished() throws IOException {
        String far = cluster.newNamespace();
        admin.create(enrolment());
        Secret alias = admin.create(enrolment()
                .edit()
                .editMetadata()
                .withName("alias")
                .endMetadata()
                .build());
        Manager manager = manager();
        manager.members().joinFromSecrets(cluster.namespace(), Selector.parse("member"));
        manager.controller(Widget.class)
                .reportsReady()
                .ownsInMembers(Watch.of(ConfigMap.class).in(far))
                .reconcile((widget, context) -> {
                    context.forEachMember(member -> {
                        if (widget.getSpec().size() == 1) {
                            member.apply(mapIn(far, "w"));
                        }
                        member.prune(ConfigMap.class);
                    });
                    return Result.done();
                });
        manager.start();
        await().until(() -> manager.members().names().size() == 2);
        Widget owner = admin.create(Widget.of("w", 1));
        cluster.await(
                Widget.class,
                "w",
                widget -> Rollout.of(widget).isDone()
                        && widget.getMetadata().getAnnotations().containsValue("alias,eu"));
        cluster.awaitQuiescence(manager);
        admin.delete(alias);
        await().until(() -> manager.members().names().equals(List.of("eu")));

        admin.patch(owner, Map.of("spec", Map.of("size", 2)));

        cluster.await(
                Widget.class,
                "w",
                widget -> widget.getSpec().size() == 2 && Rollout.of(widget).isDone());
        assertThat(admin.fetch(ConfigMap.class, new Key(far, "w"))).isPresent();
    }

    @Test
    void deletingWhatIsInTheWayInAMemberReconcilesTheOwner() throws IOException {
        String far = cluster.newNamespace();
        admin.create(enrolment());
        ConfigMap obstacle = admin.create(mapIn(far, "w"));
        admin.create(Widget.of("w", 1));
        Manager manager = hubOf(far);
        cluster.await(
                Widget.class, "w", widget -> widget.conditions().toString().contains("did not make it"));
        cluster.awaitQuiescence(manager);

        admin.delete(obstacle);

        cluster.await(Widget.class, "w", widget -> Rollout.of(widget).isDone());
    }

    @Test
    void aHomeThatIsAlsoAMemberKeepsItsSourceAndAPruneSparesEarlierTurns() {
        create("source");
        Manager manager = manager();
        manager.members().join("home", Cluster.of(cluster.config()));
        manager.controller(maps().withLabels("side=in")).ownsInMembers(maps()).reconcile((source, context) -> {
            for (String name : List.of("source", "copy")) {
                context.inMember(
                        "home",
                        member -> member.apply(new ConfigMapBuilder()
                                .withNewMetadata()
                                .withName(name)
                                .endMetadata()
                                .build()));
            }
            context.forEachMember(member -> member.prune(ConfigMap.class));
            return Result.done();
        });
        manager.start();
        String uid = cluster.await(ConfigMap.class, "copy", copy -> true)
                .getMetadata()
                .getUid();
        cluster.awaitQuiescence(manager);

        assertThat(admin.fetch(ConfigMap.class, key("copy"))
                        .orElseThrow()
                        .getMetadata()
                        .getUid())
                .isEqualTo(uid);
        assertThat(admin.fetch(ConfigMap.class, key("source"))
                        .orElseThrow()
                        .getMetadata()
                        .getLabels())
                .containsOnlyKeys("side");
    }

    @Test
    void aMemberThatHangsDelaysNoOtherEvenWithOneWorker() {
        String far = cluster.newNamespace();
        Widget widget = admin.create(Widget.of("w", 1));
        Manager manager =
                manager(options -> options.cluster(Cluster.of(cluster.config()).withStallTimeout(Duration.ofHours(1))));
        manager.members().join("a-hung", proxied().withStallTimeout(Duration.ofHours(1)));
        manager.members().join("b-healthy", Cluster.of(cluster.config()));
        manager.controller(Widget.class)
                .workers(1)
                .needsInMembers(Kind.of(ConfigMap.class), "patch")
                .reconcile((owner, context) -> {
                    context.forEachMember(member -> {
                        ConfigMap copy =
                                map(member.name(), "size " + owner.getSpec().size());
                        copy.getMetadata().setNamespace(far);
                        member.unowned().apply(copy);
                    });
                    return Result.done();
                });
        Function<String, String> copy = name -> admin.fetch(ConfigMap.class, new Key(far, name))
                .map(map -> map.getData().get("value"))
                .orElse("");
        manager.start();
        await().until(() ->
                copy.apply("a-hung").equals("size 1") && copy.apply("b-healthy").equals("size 1"));
        FaultProxy.Rule hang = proxy.inject(WRITE, Fault.stall());
        for (int size = 2; size < 5; size++) {
            String wanted = "size " + size;
            admin.patch(widget, Map.of("spec", Map.of("size", size)));
            await().until(() -> copy.apply("b-healthy").equals(wanted));
        }
        assertThat(hang.hits()).isEqualTo(1);
        hang.close();
        proxy.cut(WRITE);
        await().until(() -> copy.apply("a-hung").equals("size 4"));
    }

    @Test
    void membersCanBeVisitedAllAtOnce() {
        create("a");
        Manager manager = manager();
        IntStream.range(0, 5).forEach(i -> manager.members().join("m" + i, Cluster.of(cluster.config())));
        var all = new CyclicBarrier(5);
        var failure = new AtomicReference<Exception>();
        manager.controller(ConfigMap.class)
                .needsInMembers(Kind.of(ConfigMap.class), "get")
                .reconcile((map, context) -> {
                    try {
                        context.forEachMemberInParallel(member -> {
                            all.await(3, TimeUnit.SECONDS);
                            throw new IOException("in " + member.name());
                        });
                    } catch (IOException e) {
                        failure.set(e);
                    } finally {
                        all.reset();
                    }
                    return Result.againAfter(Duration.ofMillis(100));
                });
        manager.start();
        await().untilAsserted(() -> assertThat(failure.get()).hasMessage("in m0"));
    }
}
