package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Controllers, hubs and people who share a cluster, on the real server. */
class SharedClusterTest extends ClusterTest {

    private static Secret secret(String namespace, String name) {
        return new SecretBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(name)
                .endMetadata()
                .addToData("k", "dg==")
                .build();
    }

    private List<String> secretsIn(String namespace) {
        return admin.fetchAll(Secret.class, namespace, Selector.everything()).stream()
                .map(each -> each.getMetadata().getName())
                .toList();
    }

    @Test
    void twoControllersOfOneKindNeitherPruneNorSeeEachOthersChildren() {
        Manager manager = manager();
        Map<String, List<String>> related = new ConcurrentHashMap<>();
        for (String name : List.of("tls", "password")) {
            manager.controller(maps()).named(name).owns(Secret.class).reconcile((owner, context) -> {
                context.apply(secret(null, name));
                context.ensure(Secret.class, name + "-once", () -> secret(null, name + "-once"));
                related.put(
                        name,
                        context.related(Secret.class).stream()
                                .map(Snapshot::name)
                                .toList());
                context.prune(Secret.class);
                return Result.done();
            });
        }
        ConfigMap owner = create("o");
        cluster.awaitQuiescence(manager.start());
        label(owner, "again", "yes");
        cluster.awaitQuiescence(manager);
        assertThat(proxy.count(request -> request.method().equals("DELETE"))).isZero();
        assertThat(related)
                .containsEntry("tls", List.of("tls", "tls-once"))
                .containsEntry("password", List.of("password", "password-once"));
    }

    /** The label, the annotation and the finalizer are spelled as commit c6d8c25 wrote them. */
    @Test
    void aReleasesChildrenAreMarkedAnewOrPrunedAndTheirCopiesAreLeftAlone() {
        String far = cluster.newNamespace();
        ConfigMap owner = admin.patch(
                create("o"), Map.of("metadata", Map.of("finalizers", List.of("watchkeeper.dev/marker-children"))));
        for (String name : List.of("wanted", "unwanted")) {
            Secret child = secret(far, name);
            child.getMetadata()
                    .setLabels(Map.of(
                            "watchkeeper.dev/owner-uid", owner.getMetadata().getUid()));
            child.getMetadata()
                    .setAnnotations(Map.of("watchkeeper.dev/owner", "/ConfigMap/" + cluster.namespace() + "/o"));
            cluster.client()
                    .secrets()
                    .inNamespace(far)
                    .resource(child)
                    .fieldManager("marker")
                    .serverSideApply();
        }
        String uid = admin.fetch(Secret.class, new Key(far, "wanted"))
                .orElseThrow()
                .getMetadata()
                .getUid();
        Manager manager = manager();
        manager.controller(maps())
                .named("marker")
                .ownsElsewhere(Watch.of(Secret.class).in(far))
                .reconcile((map, context) -> {
                    context.apply(secret(far, "wanted"));
                    context.prune(Secret.class);
                    return Result.done();
                });
        cluster.awaitQuiescence(manager.start());
        assertThat(secretsIn(far)).containsExactly("wanted");
        Secret child = admin.fetch(Secret.class, new Key(far, "wanted")).orElseThrow();
        assertThat(child.getMetadata().getUid()).isEqualTo(uid);
        assertThat(child.getMetadata().getAnnotations())
                .containsEntry("watchkeeper.dev/mark", "controller=marker child=/Secret/" + far + "/wanted");

        admin.create(child.edit()
                .editMetadata()
                .withName("copy")
                .withUid(null)
                .withResourceVersion(null)
                .endMetadata()
                .build());
        label(owner, "again", "yes");
        cluster.awaitQuiescence(manager);
        admin.delete(owner);
        cluster.awaitGone(ConfigMap.class, "o");
        assertThat(secretsIn(far)).containsExactly("copy");
    }

    @Test
    void oneClusterUnderTwoNamesKeepsAChildUntilNeitherWantsIt() {
        String far = cluster.newNamespace();
        Manager manager = manager();
        List.of("one", "two").forEach(name -> manager.members().join(name, proxied()));
        manager.controller(maps()).ownsInMembers(Watch.of(Secret.class).in(far)).reconcile((map, context) -> {
            context.forEachMember(member -> {
                if (!map.getMetadata().getLabels().containsKey(member.name())) {
                    member.applyAll(List.of(secret(far, "shared"), secret(far, member.name())));
                }
                member.prune(Secret.class);
            });
            return Result.done();
        });
        ConfigMap owner = create("o");
        manager.start();
        await().until(() -> secretsIn(far).equals(List.of("one", "shared", "two")));
        label(owner, "one", "off");
        await().until(() -> secretsIn(far).equals(List.of("shared", "two")));
        cluster.awaitQuiescence(manager);
        assertThat(proxy.count(request -> request.method().equals("DELETE"))).isEqualTo(1);
        label(owner, "two", "off");
        await().until(() -> secretsIn(far).isEmpty());
    }

    @Test
    void aPersonsObjectIsTakenOnlyOnPurposeAndTheOwnerSaysSoMeanwhile() {
        admin.create(
                secret(null, "taken").edit().withData(Map.of("k", "bWluZQ==")).build());
        Manager manager = manager();
        manager.controller(Widget.class).reportsReady().owns(Secret.class).reconcile((widget, context) -> {
            Secret wanted = secret(null, "taken");
            Secret unused =
                    widget.getSpec().size() == 1 ? context.apply(wanted) : context.apply(wanted, Apply.adopting());
            return Result.done();
        });
        manager.start();
        admin.apply(Widget.of("w", 1));
        cluster.await(
                Widget.class,
                "w",
                widget -> widget.conditions().toString().matches(".*Secret .*/taken exists.*Apply.adopting.*"));
        await().until(() -> admin.fetchAll(Event.class, cluster.namespace(), Selector.everything())
                .toString()
                .contains("Apply.adopting"));
        assertThat(proxy.count(request -> request.isWrite() && request.isFor("secrets")))
                .isZero();
        admin.apply(Widget.of("w", 2));
        cluster.await(
                Secret.class,
                "taken",
                secret -> secret.getData().get("k").equals("dg==")
                        && !secret.getMetadata().getOwnerReferences().isEmpty());
    }

    @Test
    void aTaskThatIsStillStartingDoesNotHoldUpTheClose() throws Exception {
        Manager manager = manager();
        var began = new CountDownLatch(1);
        manager.whileRunning(() -> {
            began.countDown();
            Thread.sleep(Long.MAX_VALUE);
            return () -> {};
        });
        CompletableFuture<?> running = CompletableFuture.runAsync(manager::run, task -> new Thread(task).start());
        began.await();
        manager.close();
        assertThat(running).succeedsWithin(MINUTE);
    }

    @Test
    void watchesThatDifferOnlyWhereCachesAreDividedShareTheirCheckpoint(@TempDir Path directory) {
        create("o");
        SqlStore store = cluster.closing(Stores.sqlite(directory));
        Manager manager = manager(options -> options.store(store));
        Informer<ConfigMap> plain = manager.informer(maps());
        Informer<ConfigMap> whole = manager.informer(maps().everywhere());
        manager.start();
        await().until(() -> manager.problems().isEmpty());
        assertThat(plain.list()).hasSize(1).isEqualTo(whole.list());
    }

    @Test
    void anElectionRefusesOnDeletedWithAStoreOfItsOwn(@TempDir Path directory) {
        SqlStore store = cluster.closing(Stores.sqlite(directory));
        Manager manager = manager(options -> options.store(store).leaderElection("test"));
        assertThatThrownBy(() ->
                        manager.controller(maps()).onDeleted(last -> {}).reconcile((map, context) -> Result.done()))
                .hasMessageContaining("PostgreSQL");
    }

    @Test
    void aReferenceWithinTheNamespaceIsRelatedUnderDividedCaches() {
        admin.create(secret(null, "credentials"));
        create("o");
        var related = new CompletableFuture<Integer>();
        Manager manager = manager(options -> options.sharding(Replica.QUICK).dividedCaches());
        manager.controller(maps())
                .watches(Secret.class, Mapper.byReference(map -> List.of("credentials")))
                .reconcile((map, context) -> {
                    related.complete(context.related(Secret.class).size());
                    return Result.done();
                });
        manager.start();
        assertThat(related).succeedsWithin(MINUTE).isEqualTo(1);
    }

    @Test
    void aChildElsewhereThatNoCacheWouldFindAgainIsNotMade() {
        String unwatched = cluster.newNamespace();
        create("o");
        var failure = new CompletableFuture<Throwable>();
        Manager manager = manager();
        manager.controller(ConfigMap.class)
                .ownsElsewhere(Watch.of(Secret.class).in(cluster.newNamespace()))
                .onFailure((context, cause) -> failure.complete(cause))
                .reconcile((owner, context) -> {
                    context.apply(OwnershipTest.secret("lost")
                            .edit()
                            .editMetadata()
                            .withNamespace(unwatched)
                            .endMetadata()
                            .build());
                    return Result.done();
                });
        manager.start();
        assertThat(failure.orTimeout(1, TimeUnit.MINUTES).join())
                .hasMessageContaining("could not be deleted with its owner");
        assertThat(admin.fetchAll(Secret.class, unwatched, Selector.everything()))
                .isEmpty();
    }

    @Test
    void aRepeatOfAnEventIsCountedByAProcessThatNeverSawTheFirst() {
        create("o");
        for (int round = 1; round <= 2; round++) {
            try (Manager manager = manager()) {
                manager.controller(ConfigMap.class).reconcile((owner, context) -> {
                    context.event("Seen", "the same again");
                    return Result.done();
                });
                manager.start();
                int count = round;
                await().untilAsserted(() -> assertThat(
                                cluster.client().v1().events().list().getItems())
                        .extracting(event -> event.getCount())
                        .containsExactly(count));
            }
        }
    }

    @Test
    void aFailedLivenessCheckFailsTheProbeAndEndsTheRun() throws Exception {
        Manager manager = manager(builder -> builder.listen("127.0.0.1", 0));
        manager.livenessCheck("pump", () -> Optional.of("its thread has died"));
        assertThatThrownBy(manager.start()::await).hasMessage("pump: its thread has died");
        assertThat(get(manager, "/healthz")).startsWith("503 pump");
    }
}
