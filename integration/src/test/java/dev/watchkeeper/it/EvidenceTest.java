package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which objects count as a controller's children, and what it needs to know before it deletes one. */
class EvidenceTest extends ClusterTest {
    private Manager operate(UnaryOperator<ControllerBuilder<ConfigMap>> options, Reconciler<ConfigMap> reconciler) {
        Consumer<Manager> install = manager -> options.apply(
                        manager.controller(ConfigMap.class).backoff(MINUTE.multipliedBy(10), MINUTE.multipliedBy(10)))
                .reconcile(reconciler);
        Manager declared = cluster.manager();
        install.accept(declared);
        Manager manager = manager(builder -> builder.diagnoseAfter(Duration.ofSeconds(1))
                .cluster(Cluster.of(cluster.configWith(declared.rbacRules()))));
        install.accept(manager);
        return manager.start();
    }

    private static Secret secret(String name, String value) {
        return OwnershipTest.secret(name).edit().addToStringData("value", value).build();
    }

    private String valueOf(String name) {
        return admin.fetch(Secret.class, key(name))
                .map(secret ->
                        new String(Base64.getDecoder().decode(secret.getData().get("value")), UTF_8))
                .orElse("absent");
    }

    private static void awaitFinding(Manager manager, String text) {
        await().untilAsserted(() -> assertThat(manager.findings())
                .anyMatch(finding -> finding.evidence().contains(text)));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void whatAnotherControllerCreatedForOurOwnerIsNeitherOverwrittenNorReplacedNorDeleted(boolean controls) {
        ConfigMap owner = create("o");
        Secret theirs = secret("child", "theirs").edit().withImmutable(true).build();
        theirs.getMetadata().setNamespace(cluster.namespace());
        theirs.addOwnerReference(owner).setController(controls);
        cluster.client().resource(theirs).create();

        Manager manager = operate(builder -> builder.owns(Secret.class), (map, context) -> {
            context.deleteInOrder(List.of(Secret.class));
            context.apply(secret("child", "ours"), Apply.replacing(Propagation.BACKGROUND));
            return Result.done();
        });

        awaitFinding(manager, controls ? "was made by the controller" : "did not make it");
        assertThat(valueOf("child")).isEqualTo("theirs");
    }

    @Test
    void aRoleThatMayNotReadAnObjectThatAdmissionRefusesIsToldToAddGet() {
        proxy.inject(
                request -> request.isFor("secrets") && request.uri().contains("dryRun=All"),
                Fault.answer(422, "{\"reason\":\"Invalid\"}"));
        cluster.client().resource(secret("foreign", "theirs")).create();
        admin.create(map("o", "first"));
        Cluster writer = Cluster.of(proxy.route(cluster.configWith(
                List.of(rule("", "configmaps", "get", "list", "watch"), rule("", "secrets", "create", "patch")))));
        Manager manager = manager(builder -> builder.cluster(writer).diagnoseAfter(Duration.ofSeconds(1)));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            context.apply(secret("foreign", "ours"));
            return Result.done();
        });
        manager.start();

        awaitFinding(manager, "a write to it needs get");
        assertThat(valueOf("foreign")).isEqualTo("theirs");
    }

    @Test
    void aRoleThatMayNotReadAKindStillUpdatesItsOwnAndOverwritesNoOthers() {
        cluster.client().resource(secret("foreign", "theirs")).create();
        ConfigMap owner = admin.create(map("o", "first"));
        Cluster writer = Cluster.of(cluster.configWith(
                List.of(rule("", "configmaps", "get", "list", "watch"), rule("", "secrets", "create", "patch"))));
        Manager manager = manager(builder -> builder.cluster(writer).diagnoseAfter(Duration.ofSeconds(1)));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            context.apply(secret("own", map.getData().get("value")));
            context.apply(secret("foreign", "ours"));
            return Result.done();
        });
        manager.start();

        awaitFinding(manager, "did not make it");
        admin.patch(owner, Map.of("data", Map.of("value", "second")));
        await().until(() -> valueOf("own").equals("second"));
        assertThat(valueOf("foreign")).isEqualTo("theirs");
    }

    @ParameterizedTest
    @ValueSource(strings = {"patch", "apply", "overwrite"})
    void aSecretThatWeHaveOnlyWrittenToIsNotOursAndItsDeletionReconcilesTheOwner(String how) {
        Secret users = cluster.client().resource(secret("login", "theirs")).create();
        create("o");
        Manager manager = operate(builder -> builder.owns(Secret.class), (map, context) -> {
            if (context.get(Secret.class, "login")
                    .filter(found -> found.getMetadata()
                            .getUid()
                            .equals(users.getMetadata().getUid()))
                    .isPresent()) {
                switch (how) {
                    case "patch" -> context.patch(users, Map.of("metadata", Map.of("labels", Map.of("used", "yes"))));
                    case "apply" ->
                        context.unowned()
                                .apply(OwnershipTest.secret("login")
                                        .edit()
                                        .editMetadata()
                                        .addToLabels("used", "yes")
                                        .endMetadata()
                                        .build());
                    default -> context.unowned().apply(secret("login", "rotated"));
                }
            }
            context.apply(secret("login", "ours"));
            return Result.done();
        });
        awaitFinding(manager, "did not make it");
        cluster.awaitQuiescence(manager);
        assertThat(valueOf("login")).isNotEqualTo("ours");

        admin.delete(users);

        await().until(() -> valueOf("login").equals("ours"));
    }

    @Test
    void aChildIsRepairedAfterKubectlReplaceAndWhatWasEnsuredIsTakenBackAfterARestore() {
        ConfigMap owner = create("o");
        Reconciler<ConfigMap> reconciler = (map, context) -> {
            context.ensure(
                    Secret.class,
                    "password",
                    () -> secret("password", UUID.randomUUID().toString()));
            context.apply(secret("child", "wanted"));
            return Result.done();
        };
        try (Manager first = operate(builder -> builder.owns(Secret.class), reconciler)) {
            cluster.awaitQuiescence(first);
        }
        String password = valueOf("password");
        Secret saved = admin.fetch(Secret.class, key("password")).orElseThrow();
        admin.delete(saved);
        admin.create(saved.edit()
                .withNewMetadata()
                .withName("password")
                .withAnnotations(saved.getMetadata().getAnnotations())
                .endMetadata()
                .build());

        cluster.awaitQuiescence(operate(builder -> builder.owns(Secret.class), reconciler));
        cluster.client().resource(secret("child", "by hand")).update();

        await().until(() -> valueOf("child").equals("wanted"));
        assertThat(valueOf("password")).isEqualTo(password);
        assertThat(cluster.client().secrets().list().getItems())
                .hasSize(2)
                .allMatch(each -> each.hasOwnerReferenceFor(owner));
    }

    @Test
    void anOrphanGoesBackOnlyToAnOwnerOfItsMakersName() {
        ConfigMap maker = create("maker");
        Manager manager = operate(builder -> builder.owns(Secret.class), (map, context) -> {
            context.ensure(Secret.class, "ensured", () -> secret("ensured", "x"));
            context.apply(secret("applied", map.getMetadata().getName()));
            return Result.done();
        });
        cluster.awaitQuiescence(manager);
        admin.delete(maker, Propagation.ORPHAN);
        cluster.awaitGone(ConfigMap.class, "maker");

        create("other");

        awaitFinding(manager, "was made for ConfigMap " + key("maker"));
        assertThat(valueOf("applied")).isEqualTo("maker");
        assertThat(cluster.client().secrets().list().getItems())
                .hasSize(2)
                .allMatch(each -> each.getMetadata().getOwnerReferences().isEmpty());
    }

    @Test
    void aReferenceThatDoesNotControlLeavesAnotherControllersMarkAlone() {
        ConfigMap owner = create("o");
        cluster.awaitQuiescence(operate(builder -> builder.named("maker").owns(Secret.class), (map, context) -> {
            context.apply(secret("child", "x"));
            return Result.done();
        }));
        Map<String, String> marks = admin.fetch(Secret.class, key("child"))
                .orElseThrow()
                .getMetadata()
                .getAnnotations();
        ConfigMap user = admin.create(map("user", "")
                .edit()
                .editMetadata()
                .addToLabels("uses", "child")
                .endMetadata()
                .build());
        Manager second = manager();
        second.controller(maps().withLabels("uses"))
                .named("user")
                .owns(Secret.class)
                .reconcile((map, context) -> {
                    Secret shared = OwnershipTest.secret("child")
                            .edit()
                            .editMetadata()
                            .withNamespace(cluster.namespace())
                            .endMetadata()
                            .build();
                    shared.addOwnerReference(map);
                    context.apply(shared);
                    return Result.done();
                });
        second.start();

        Secret child = cluster.await(Secret.class, "child", each -> each.hasOwnerReferenceFor(user));
        assertThat(child.getMetadata().getAnnotations()).isEqualTo(marks);
        assertThat(child.hasOwnerReferenceFor(owner)).isTrue();
    }

    private static Reconciler<ConfigMap> applyingChildIn(String far) {
        return (map, context) -> {
            context.apply(secret("child", "x")
                    .edit()
                    .editMetadata()
                    .withNamespace(far)
                    .endMetadata()
                    .build());
            return Result.done();
        };
    }

    private Manager withChildIn(String far, UnaryOperator<ControllerBuilder<ConfigMap>> options) {
        Manager manager = operate(
                builder -> options.apply(builder)
                        .ownsElsewhere(Watch.of(Secret.class).in(far)),
                applyingChildIn(far));
        cluster.awaitQuiescence(manager);
        return manager;
    }

    private List<Lease> witnesses() {
        return cluster.client().leases().list().getItems();
    }

    private void purge(HasMetadata object) {
        admin.delete(admin.patch(object, Map.of("metadata", Map.of("finalizers", List.of()))));
    }

    @ParameterizedTest
    @CsvSource({
        "BACKGROUND,kept,0",
        "FOREGROUND,kept,0",
        "ORPHAN,kept,1",
        "BACKGROUND,made again,0",
        "ORPHAN,made again,1",
        "BACKGROUND,lost,1",
        "ORPHAN,lost,1"
    })
    void aDeletionWhileTheOperatorIsDownTakesChildrenElsewhereOnlyOnAWitnessesWord(
            Propagation how, String witness, int left) {
        String far = cluster.newNamespace();
        ConfigMap owner = create("o");
        Manager first = withChildIn(far, builder -> builder);
        if (witness.equals("made again")) {
            Lease old = witnesses().get(0);
            admin.delete(old);
            await().until(() -> witnesses().stream()
                    .anyMatch(each -> !each.getMetadata()
                                    .getUid()
                                    .equals(old.getMetadata().getUid())
                            && !each.getFinalizers().isEmpty()));
        }
        first.close();
        if (witness.equals("lost")) {
            witnesses().forEach(this::purge);
        }
        admin.delete(owner, how);
        cluster.await(ConfigMap.class, "o", map -> map.getFinalizers().size() == 1);

        Manager second = withChildIn(far, builder -> builder);

        cluster.awaitGone(ConfigMap.class, "o");
        assertThat(admin.fetchAll(Secret.class, far, Selector.everything())).hasSize(left);
        assertThat(witnesses()).isEmpty();
        if (witness.equals("lost")) {
            await().until(() -> cluster.client().v1().events().list().getItems().stream()
                    .anyMatch(event -> event.getReason().equals("ChildSpared")));
            assertThat(second.problems()).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aNamespaceThatIsDeletedWhileTheOperatorIsDownGoesWithItsWitnesses(boolean finalizerRemovedByHand) {
        String far = cluster.newNamespace();
        String tenant = cluster.newNamespace();
        ConfigMap owner = cluster.client()
                .configMaps()
                .inNamespace(tenant)
                .resource(map("o", ""))
                .create();
        Supplier<Manager> operator = () -> {
            Manager manager = manager(options -> options.namespaces(Namespaces.of(tenant)));
            manager.controller(ConfigMap.class)
                    .ownsElsewhere(Watch.of(Secret.class).in(far))
                    .reconcile(applyingChildIn(far));
            cluster.awaitQuiescence(manager.start());
            return manager;
        };
        operator.get().close();
        var namespace = cluster.client().namespaces().withName(tenant);
        if (finalizerRemovedByHand) {
            purge(owner);
        }
        namespace.delete();
        await().until(() -> namespace.get().getStatus().toString().contains("watchkeeper.dev/witness"));

        cluster.closing(operator.get());

        await().until(() -> namespace.get() == null);
        assertThat(admin.fetchAll(Secret.class, far, Selector.everything())).hasSize(finalizerRemovedByHand ? 1 : 0);
    }

    @Test
    void aRenamedControllerSaysWhatHoldsAnOwnerAndCleansUpOnceItNamesItsFormerSelf() {
        String far = cluster.newNamespace();
        ConfigMap owner = create("o");
        withChildIn(far, builder -> builder.named("old")).close();
        admin.delete(owner);

        try (Manager unaware = withChildIn(far, builder -> builder.named("new"))) {
            awaitFinding(unaware, "formerManagers");
        }
        withChildIn(far, builder -> builder.named("new").formerManagers("old"));

        cluster.awaitGone(ConfigMap.class, "o");
        assertThat(admin.fetchAll(Secret.class, far, Selector.everything())).isEmpty();
        assertThat(witnesses()).isEmpty();
    }

    @Test
    void aNamespacesAdminCanGrantWhatTheEvidenceNeeds() {
        Manager manager = cluster.manager();
        manager.controller(ConfigMap.class).ownsElsewhere(Secret.class).reconcile((map, context) -> Result.done());
        List<PolicyRule> admins = Stream.of("view", "edit", "admin")
                .flatMap(
                        role -> cluster
                                .client()
                                .rbac()
                                .clusterRoles()
                                .withName("system:aggregate-to-" + role)
                                .require()
                                .getRules()
                                .stream())
                .toList();

        assertThat(manager.rbacRules())
                .filteredOn(rule -> rule.getResources().get(0).matches("leases|controllerrevisions"))
                .hasSize(2)
                .allSatisfy(rule -> assertThat(admins.stream()
                                .filter(held -> held.getResources().containsAll(rule.getResources()))
                                .flatMap(held -> held.getVerbs().stream()))
                        .containsAll(rule.getVerbs()));
    }
}
