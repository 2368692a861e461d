package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a sweep may remove. The owners are ConfigMaps, whose value names their outside system. */
class SweepsTest extends ClusterTest {
    private final Map<String, Set<Sweep.Entry>> systems = new ConcurrentHashMap<>();

    private Set<Sweep.Entry> system(String name) {
        return systems.computeIfAbsent(name, unused -> ConcurrentHashMap.newKeySet());
    }

    private List<String> ids() {
        return systems.values().stream()
                .flatMap(Set::stream)
                .map(Sweep.Entry::id)
                .sorted()
                .toList();
    }

    /** Under the role that it derives. */
    private Manager operate(UnaryOperator<Manager.Builder> options) {
        Consumer<Manager> install = manager -> manager.controller(ConfigMap.class)
                .sweep(
                        (map, context) -> map.getData().get("value"),
                        name -> Sweep.of(() -> List.copyOf(system(name)), entry -> {
                                    if (entry.id().equals("locked")) {
                                        throw new IOException("it is in use");
                                    }
                                    system(name).remove(entry);
                                })
                                .every(Duration.ofSeconds(1)))
                .reconcile((map, context) -> {
                    system(map.getData().get("value"))
                            .add(new Sweep.Entry(
                                    map.getMetadata().getName(),
                                    Key.of(map),
                                    map.getMetadata().getUid()));
                    return Result.done();
                });
        Manager declared = manager(options);
        install.accept(declared);
        Manager manager = manager(builder -> options.apply(builder)
                .listen("127.0.0.1", 0)
                .cluster(Cluster.of(cluster.configWith(declared.rbacRules()))));
        install.accept(manager);
        return manager.start();
    }

    @Test
    void aMissedDeleteIsSweptAndEveryOtherEntryWaitsForAPerson() {
        List<ConfigMap> maps =
                Stream.of("alive", "missed", "reborn").map(this::create).toList();
        try (Manager first = operate(options -> options)) {
            await().until(() -> ids().size() == 3);
            assertThat(first.findings()).isEmpty();
        }
        admin.delete(maps.get(1));
        admin.delete(maps.get(2));
        create("reborn");
        system("first").add(new Sweep.Entry("theirs\u001b[2J", key("x"), "of-another-cluster"));
        system("first").add(new Sweep.Entry("reborn", key("y"), "of-another-cluster"));

        Manager manager = operate(options -> options);

        await().untilAsserted(() -> {
            assertThat(ids()).doesNotContain("missed").hasSize(5);
            assertThat(manager.findings())
                    .singleElement()
                    .satisfies(finding -> assertThat(finding.code() + finding.evidence() + finding.remedy())
                            .contains("leftover-entry", "3 outside entries", "reborn of " + key("reborn"), "--remove"));
        });
        Spawned listing = spawn(Main.class, "sweep", url(manager));
        assertThat(listing.exit()).isEqualTo(3);
        assertThat(listing.out())
                .contains("another object has its owner's name", "nothing shows")
                .doesNotContain("\u001b");
        assertThat(spawn(Main.class, "sweep", url(manager), "--remove", "reborn")
                        .exit())
                .as("it is ambiguous")
                .isEqualTo(2);
        assertThat(spawn(Main.class, "sweep", url(manager), "--remove", "alive").exit())
                .isEqualTo(1);
        assertThat(ids()).hasSize(5);

        spawn(Main.class, "sweep", url(manager), "--remove", "reborn", "--owner", key("reborn"))
                .output();

        assertThat(system("first"))
                .hasSize(4)
                .noneMatch(entry ->
                        entry.ownerUid().equals(maps.get(2).getMetadata().getUid()));

        system("first").add(new Sweep.Entry("locked", key("z"), "of-another-cluster"));
        await().until(() -> get(manager, "/sweep.json").contains("locked"));
        Spawned refused = spawn(Main.class, "sweep", url(manager), "--remove", "locked");
        assertThat(refused.exit()).isEqualTo(1);
        assertThat(refused.out()).contains("not removed", "it is in use");
    }

    @Test
    void nothingIsSweptForANamespaceThatIsDeletedAndComesBackBitByBit() {
        String tenant = cluster.newNamespace();
        var maps = cluster.client().configMaps().inNamespace(tenant);
        UnaryOperator<Manager.Builder> both = options -> options.namespaces(Namespaces.of(cluster.namespace(), tenant));
        create("neighbour");
        maps.resource(map("late", "first")).create();
        try (Manager first = operate(both)) {
            await().until(() -> ids().size() == 2);
            assertThat(first.findings()).isEmpty();
        }
        var namespace = cluster.client().namespaces().withName(tenant);
        namespace.delete();
        await().until(() -> namespace.get() == null);

        Manager manager = operate(both);

        await().untilAsserted(() -> assertThat(manager.findings())
                .anyMatch(finding -> finding.evidence().contains(tenant + "/late")));
        assertThat(ids()).contains("late");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anOrphanIsRemovedWhicheverReplicaKnowsItsSystem(boolean divided) {
        List<String> namespaces =
                Stream.generate(cluster::newNamespace).limit(6).toList();
        List<ConfigMap> doomed = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            doomed.add(cluster.client()
                    .configMaps()
                    .inNamespace(namespaces.get(i))
                    .resource(map("doomed", "system-" + i))
                    .create());
            cluster.client()
                    .configMaps()
                    .inNamespace(namespaces.get((i + 1) % 6))
                    .resource(map("stays", "system-" + i))
                    .create();
        }
        UnaryOperator<Manager.Builder> sharded = options -> {
            Manager.Builder builder = options.namespaces(Namespaces.of(namespaces.toArray(String[]::new)))
                    .sharding(Replica.QUICK);
            return divided ? builder.dividedCaches() : builder;
        };
        List<Manager> replicas = List.of(operate(sharded), operate(sharded));
        await().until(() -> ids().size() == 12
                && replicas.stream()
                        .allMatch(each ->
                                each.metrics().get("watchkeeper.shards").gauge().value() == 32));

        doomed.subList(0, 5).forEach(admin::delete);

        await().untilAsserted(
                        () -> assertThat(ids()).filteredOn("doomed"::equals).hasSize(1));
        assertThat(ids()).hasSize(7);
    }
}
