package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Objects that an owner uses and does not own. */
class ReferencesTest extends ClusterTest {
    private final Map<String, String> seen = new ConcurrentHashMap<>();
    private final AtomicInteger runs = new AtomicInteger();

    private Manager operate(Cluster credentials) {
        Manager manager = manager(builder -> builder.cluster(credentials));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            runs.incrementAndGet();
            seen.put(
                    map.getMetadata().getName(),
                    context.reference(Secret.class, new Key("", map.getData().get("value")))
                            .map(secret -> secret.getMetadata().getLabels().getOrDefault("v", "present"))
                            .orElse("absent"));
            return Result.done();
        });
        return manager.start();
    }

    private Cluster allowedOn(String name, String... verbs) {
        return Cluster.of(proxy.route(cluster.configWith(List.of(
                rule("", "configmaps", "get", "list", "watch"),
                rule("", "secrets", verbs).edit().withResourceNames(name).build()))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"get list watch", "get watch", "get"})
    void anOwnerIsReconciledWhenWhatItNamesAppearsChangesAndGoes(String verbs) {
        admin.create(map("a", "login"));
        Manager manager = operate(allowedOn("login", verbs.split(" ")));
        await().until(() -> "absent".equals(seen.get("a")));
        Secret secret = admin.create(OwnershipTest.secret("login"));
        await().until(() -> "present".equals(seen.get("a")));
        label(secret, "v", "2");
        await().until(() -> "2".equals(seen.get("a")));
        admin.delete(secret);
        await().until(() -> "absent".equals(seen.get("a")));
        assertThat(runs).hasValue(4);
        assertThat(manager.problems()).isEmpty();
    }

    @Test
    void aWatchIsSharedAndEndsWithItsLastReferrer() {
        List<ConfigMap> owners = List.of(admin.create(map("a", "login")), admin.create(map("b", "login")));
        Manager manager = operate(proxied());
        Supplier<Double> watches = () ->
                manager.metrics().get("watchkeeper.reference.watches").gauge().value();
        await().until(() -> seen.size() == 2);
        assertThat(watches.get()).isEqualTo(1);
        admin.patch(owners.get(0), Map.of("data", Map.of("value", "other")));
        await().until(() -> watches.get() == 2);
        admin.delete(owners.get(1));
        await().until(() -> watches.get() == 1);
        admin.delete(owners.get(0));
        await().until(() -> watches.get() == 0);
        assertThat(proxy.requests())
                .filteredOn(request -> request.isFor("secrets"))
                .allMatch(request -> request.uri().matches(".*(login|other).*"));
    }

    @Test
    void aReconcileReadsItsOwnWritesThroughAReference() {
        admin.create(OwnershipTest.secret("login"));
        ConfigMap owner = admin.create(map("a", "idle"));
        Manager manager = manager(builder -> builder.cluster(proxied()));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            Supplier<Optional<Secret>> login = () -> context.reference(Secret.class, new Key("", "login"));
            if (login.get().isPresent() && map.getData().get("value").equals("write")) {
                context.unowned()
                        .patch(login.get().orElseThrow(), Map.of("metadata", Map.of("labels", Map.of("v", "2"))));
                seen.put(
                        "patched",
                        login.get().orElseThrow().getMetadata().getLabels().getOrDefault("v", "stale"));
                manager.client().delete(login.get().orElseThrow());
                seen.put("deleted", login.get().isEmpty() ? "absent" : "stale");
            }
            return Result.done();
        });
        cluster.awaitQuiescence(manager.start());
        await().until(() -> proxy.count(request -> request.isFor("secrets") && request.isWatch()) > 0);

        admin.patch(owner, Map.of("data", Map.of("value", "write")));
        await().untilAsserted(() -> assertThat(seen).isEqualTo(Map.of("patched", "2", "deleted", "absent")));
    }

    @Test
    void getAndWatchSufficeWithoutStreamingLists() {
        proxy.inject(
                request -> request.uri().contains("sendInitialEvents=true"),
                Fault.answer(422, "{\"reason\":\"Invalid\"}"));
        Secret secret = admin.create(OwnershipTest.secret("login"));
        admin.create(map("a", "login"));
        operate(allowedOn("login", "get", "watch"));
        await().until(() -> proxy.count(request -> request.isFor("secrets") && request.isWatch()) > 0);

        label(secret, "v", "2");
        await().until(() -> "2".equals(seen.get("a")));
        assertThat(proxy.count(request -> request.isFor("secrets") && request.isList()))
                .isZero();
        assertThat(proxy.count(request -> request.isFor("secrets") && request.isWatch()))
                .as("one watch, and one try before it if the server's etcd is old")
                .isBetween(1, 2);
    }

    @Test
    void aDeleteInAGapIsNoticedByAReferrerThatWasAheadOfTheCache() {
        Secret secret = admin.create(OwnershipTest.secret("login"));
        ConfigMap owner = admin.create(map("a", "other"));
        Manager manager = manager(builder -> builder.cluster(proxied()));
        manager.controller(ConfigMap.class).reads(Secret.class).reconcile((map, context) -> {
            seen.put(
                    "a",
                    context.reference(Secret.class, new Key("", map.getData().get("value")))
                                    .isPresent()
                            ? "present"
                            : "absent");
            return Result.done();
        });
        manager.start();
        await().until(() -> "absent".equals(seen.get("a")));

        Predicate<FaultProxy.Request> watch =
                request -> request.isFor("secrets") && (request.isWatch() || request.isList());
        try (FaultProxy.Rule outage = proxy.inject(watch, Fault.cut())) {
            await().until(() -> {
                proxy.cut(watch);
                return outage.hits() > 0;
            });
            label(secret, "v", "2");
            admin.patch(owner, Map.of("data", Map.of("value", "login")));
            await().until(() -> "present".equals(seen.get("a")));
            admin.delete(secret);
            proxy.inject(watch.and(FaultProxy.Request::isWatch), Fault.answer(200, EXPIRED), 1);
        }
        await().until(() -> "absent".equals(seen.get("a")));
    }

    @Test
    void manyReferencesShareOneWatch() {
        IntStream.range(0, 30).forEach(i -> admin.create(map("a" + i, "login-" + i)));
        Manager manager = operate(proxied());
        await().until(() -> seen.size() == 30
                && manager.metrics()
                                .get("watchkeeper.reference.watches")
                                .gauge()
                                .value()
                        == 1);

        Secret secret = admin.create(OwnershipTest.secret("login-29"));
        await().until(() -> "present".equals(seen.get("a29")));
        admin.delete(secret);
        await().until(() -> "absent".equals(seen.get("a29")));
    }

    @Test
    void aProvidedSecretThatEnsureUsedIsMadeWhenItIsDeleted() {
        Secret provided = admin.create(OwnershipTest.secret("password"));
        create("a");
        Manager manager = manager();
        manager.controller(ConfigMap.class).owns(Secret.class).reconcile((map, context) -> {
            context.ensure(Secret.class, "password", () -> OwnershipTest.secret("password"));
            runs.incrementAndGet();
            return Result.done();
        });
        cluster.awaitQuiescence(manager.start());
        admin.delete(provided);
        cluster.await(
                Secret.class,
                "password",
                secret -> !secret.getMetadata().getOwnerReferences().isEmpty());
        assertThat(proxy.requests()).noneMatch(request -> request.uri().contains("fieldSelector"));
    }

    @Test
    void anObjectIsReconciledOnlyWhenTheOutsideStateThatItReadsHasChanged() {
        Map<String, String> outside = new ConcurrentHashMap<>();
        Map<String, Integer> polls = new ConcurrentHashMap<>();
        List<String> reconciled = new CopyOnWriteArrayList<>();
        create("a");
        create("b");
        Manager manager = manager();
        manager.controller(ConfigMap.class)
                .polls("outside", Duration.ofMillis(20), (map, context) -> {
                    assertThatThrownBy(() -> context.patch(map, Map.of("data", Map.of("x", "y"))))
                            .hasMessageContaining("a poll may only read");
                    polls.merge(map.getMetadata().getName(), 1, Integer::sum);
                    return outside.get(map.getMetadata().getName());
                })
                .reconcile((map, context) -> {
                    reconciled.add(map.getMetadata().getName());
                    outside.put(map.getMetadata().getName(), "there");
                    return Result.done();
                });
        manager.start();
        await().until(() -> reconciled.size() == 4 && polls.get("a") > 10); // Each has changed what it polls.
        reconciled.clear();
        outside.remove("a");
        int seen = polls.get("b");
        await().until(() -> outside.containsKey("a") && polls.get("b") > seen + 10);
        assertThat(reconciled).containsOnly("a");
    }

    private static Secret credential(Widget owner, Context<Widget> context, String operators) {
        Key copy = new Key(operators, "login-" + owner.getMetadata().getUid());
        return context.reference(Secret.class, new Key("", "login"))
                .map(given -> owner.isMarkedForDeletion()
                        ? given
                        : context.apply(new SecretBuilder()
                                .withNewMetadata()
                                .withNamespace(copy.namespace())
                                .withName(copy.name())
                                .endMetadata()
                                .withData(given.getData())
                                .build()))
                .or(() -> context.fetch(Secret.class, copy))
                .orElseThrow(() -> new IllegalStateException("there is no Secret login"));
    }

    @Test
    void aCleanupReadsItsCopyOfACredentialThatWentWithTheNamespace() {
        String tenant = cluster.newNamespace();
        Manager manager = manager(builder -> builder.namespaces(Namespaces.of(tenant)));
        manager.controller(Widget.class)
                .ownsElsewhere(Watch.of(Secret.class).in(cluster.namespace()))
                .finalizer(
                        "example.com/drop",
                        (owner, context) -> seen.put(
                                "dropped with",
                                credential(owner, context, cluster.namespace())
                                        .getData()
                                        .get("password")))
                .reconcile((owner, context) -> {
                    seen.put(
                            "made with",
                            credential(owner, context, cluster.namespace())
                                    .getData()
                                    .get("password"));
                    return Result.done();
                });
        manager.start();
        Secret login = admin.create(new SecretBuilder()
                .withNewMetadata()
                .withNamespace(tenant)
                .withName("login")
                .endMetadata()
                .addToData("password", "c2VjcmV0")
                .build());
        Widget owner = Widget.of("w", 1);
        owner.getMetadata().setNamespace(tenant);
        admin.create(owner);
        await().until(() -> seen.containsKey("made with"));

        admin.delete(login);
        cluster.client().namespaces().withName(tenant).delete();

        await().until(() -> admin.fetch(Widget.class, Key.of(owner)).isEmpty());
        assertThat(seen).containsEntry("dropped with", "c2VjcmV0");
        assertThat(cluster.client().secrets().list().getItems()).isEmpty();
    }
}
