package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.packaging.cluster.internal.CrdRollout;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.cluster.internal.Migration;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.FieldMapping;
import dev.watchkeeper.webhook.Webhooks;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.node.ObjectNode;

/** What the real server stores when clients of two versions write. Either version may be the stored one. */
class ConversionsTest extends OwnPlaneTest {
    private static final String GROUP = "routes.watchkeeper.dev";
    private static final String KEPT = "watchkeeper.dev/other-versions";

    private static final int UNCONVERTIBLE = 7;
    private static final int DEFAULTED = 8;
    private static final int ONLY_IN_V1 = 9;

    public record OldBackend(String host, Integer weight) {}

    public record NewBackend(String host, Integer weight, String tlsSecret) {}

    public record OldSpec(Integer size, List<OldBackend> keyed, List<OldBackend> plain) {}

    public record NewSpec(Integer size, List<NewBackend> keyed, List<NewBackend> plain, String code, String blob) {}

    @Group(GROUP)
    @Version(value = "v1", storage = false)
    @io.fabric8.kubernetes.model.annotation.Kind("Route")
    public static final class RouteV1 extends CustomResource<OldSpec, OldSpec> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @Group(GROUP)
    @Version("v2")
    @io.fabric8.kubernetes.model.annotation.Kind("Route")
    public static final class RouteV2 extends CustomResource<NewSpec, NewSpec> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @Group(GROUP)
    @Version("v1")
    @io.fabric8.kubernetes.model.annotation.Kind("Path")
    public static final class PathV1 extends CustomResource<OldSpec, OldSpec> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @Group(GROUP)
    @Version(value = "v2", storage = false)
    @io.fabric8.kubernetes.model.annotation.Kind("Path")
    public static final class PathV2 extends CustomResource<NewSpec, NewSpec> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @Group(GROUP)
    @Version("v1")
    @io.fabric8.kubernetes.model.annotation.Kind("Link")
    public static final class LinkV1 extends CustomResource<OldSpec, OldSpec> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @Group(GROUP)
    @Version(value = "v2", storage = false)
    @io.fabric8.kubernetes.model.annotation.Kind("Link")
    public static final class LinkV2 extends CustomResource<NewSpec, NewSpec> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    private static final Key UNMIGRATED = new Key("default", "unmigrated");

    private static final Key UNHELD = new Key("default", "unheld");

    private static final Key GOING = new Key("default", "going");
    private static final Key ONE_WAY = new Key("default", "one-way");

    private final AtomicReference<Runnable> beforeNextCrdChange = new AtomicReference<>(() -> {});

    private Manager operator;

    private void define(String kind, String stored) {
        String version = """
                {name: %1$s, served: true, storage: %2$s, schema: {openAPIV3Schema: {type: object, properties: {spec: &%1$s {type: object, properties: {
                  size: {type: integer, maximum: 10}, %3$s
                  keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [host], items: %4$s},
                  plain: {type: array, items: %4$s}}}, status: *%1$s}}},
                  subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}}""";
        String backend =
                "{type: object, required: [host], properties: {host: {type: string}, weight: {type: integer}%s}}";
        plane.installCrd(new KubernetesSerialization()
                .unmarshal(
                        """
                apiVersion: apiextensions.k8s.io/v1
                kind: CustomResourceDefinition
                metadata: {name: %ss.%s}
                spec: {group: %2$s, scope: Namespaced, names: {kind: %s, plural: %1$ss}, versions: [%s, %s]}""".formatted(
                                        kind.toLowerCase(Locale.ROOT),
                                        GROUP,
                                        kind,
                                        version.formatted("v1", stored.equals("v1"), "", backend.formatted("")),
                                        version.formatted(
                                                "v2",
                                                stored.equals("v2"),
                                                "blob: {type: string}, code: {type: string, pattern: '^[a-z]+$'},",
                                                backend.formatted(", tlsSecret: {type: string}"))),
                        CustomResourceDefinition.class));
    }

    @BeforeAll
    void convert() {
        define("Route", "v1");
        // Not migrated, so the conversion cannot tell from a version whether an object is being read or written.
        define("Route", "v2");
        define("Path", "v1");
        operator = Manager.builder().cluster(Cluster.of(plane.config())).build();
        define("Link", "v2");
        for (Key key : List.of(UNMIGRATED, UNHELD, GOING)) {
            GenericKubernetesResource link = untyped(kind("Link", "v2"), key.name(), Map.of("blob", blob(1)));
            link.getMetadata().setNamespace(key.namespace());
            link.getMetadata()
                    .setFinalizers(key.equals(UNHELD) ? List.of() : List.of("example.com/held", "example.com/old"));
            operator.client().create(link);
        }
        operator.client()
                .delete(operator.client().fetch(kind("Link", "v2"), GOING).orElseThrow());
        GenericKubernetesResource oneWay =
                untyped(kind("Link", "v2"), ONE_WAY.name(), Map.of("size", UNCONVERTIBLE, "code", "kept"));
        oneWay.getMetadata().setNamespace(ONE_WAY.namespace());
        operator.client().create(oneWay);
        define("Link", "v1");
        var links = FieldMapping.between(LinkV1.class, LinkV2.class);
        var routes = FieldMapping.between(RouteV1.class, RouteV2.class);
        var paths = FieldMapping.between(PathV1.class, PathV2.class);
        operator.whileRunning(Webhooks.builder(operator)
                .convert(RouteV1.class, RouteV2.class, old -> {
                    if (old.getSpec() != null && Objects.equals(old.getSpec().size(), ONLY_IN_V1)) {
                        old.setSpec(new OldSpec(null, null, null));
                    }
                    return isUnconvertible(old) ? null : routes.up(old);
                })
                .convert(RouteV2.class, RouteV1.class, routes::down)
                .convert(PathV1.class, PathV2.class, old -> isUnconvertible(old) ? null : paths.up(old))
                .convert(PathV2.class, PathV1.class, paths::down)
                .convert(LinkV1.class, LinkV2.class, old -> isUnconvertible(old) ? null : links.up(old))
                .convert(LinkV2.class, LinkV1.class, link -> {
                    LinkV1 old = links.down(link);
                    if (link.getSpec() != null && "large".equals(link.getSpec().code())) {
                        old.setSpec(new OldSpec(10, old.getSpec().keyed(), null));
                    }
                    return old;
                })
                .mutate(RouteV2.class, (route, request) -> {
                    NewSpec spec = route.getSpec();
                    if (Objects.equals(spec.size(), DEFAULTED) && spec.blob() == null) {
                        route.setSpec(new NewSpec(spec.size(), spec.keyed(), spec.plain(), spec.code(), "default"));
                    }
                })
                .mutate(PathV1.class, (path, request) -> {
                    if (Objects.equals(path.getSpec().size(), DEFAULTED)) {
                        path.setSpec(new OldSpec(DEFAULTED, null, List.of(new OldBackend("a", 1))));
                    }
                })
                .validate(
                        CustomResourceDefinition.class,
                        (crd, request) ->
                                beforeNextCrdChange.getAndSet(() -> {}).run())
                .listen("127.0.0.1", 0)
                .selfIssuedAt("routes", "127.0.0.1")::start);
        operator.start();
        for (String kind : List.of("Route", "Path", "Link")) {
            await().untilAsserted(() -> {
                assertThatThrownBy(() -> operator.client().dryRun().create(annotated(kind, "probe", "{")))
                        .hasMessageContaining("denied the request");
                assertThat(operator.client()
                                .dryRun()
                                .create(object(kind, "v2", "probe", "{code: a}"))
                                .<String>get("spec", "code"))
                        .isEqualTo("a");
            });
        }
    }

    private static boolean isUnconvertible(CustomResource<OldSpec, OldSpec> old) {
        return old.getSpec() != null && Objects.equals(old.getSpec().size(), UNCONVERTIBLE);
    }

    /** A change of the stored version looks at every namespace. */
    @AfterEach
    void removeRoutes() {
        for (RouteV2 route : cluster.client().resources(RouteV2.class).list().getItems()) {
            if (route.getFinalizers().isEmpty()) {
                admin.delete(route);
            } else {
                admin.patch(route, Map.of("metadata", Map.of("finalizers", List.of())));
            }
        }
    }

    @AfterAll
    void stopConverting() {
        operator.close();
    }

    private static Kind<GenericKubernetesResource> kind(String kind, String version) {
        return Kind.of(GROUP + "/" + version, kind);
    }

    private static Map<String, Object> yaml(String text) {
        return new KubernetesSerialization()
                .unmarshal("spec: " + text, GenericKubernetesResource.class)
                .get("spec");
    }

    private static GenericKubernetesResource object(String kind, String version, String name, String spec) {
        return untyped(kind(kind, version), name, yaml(spec));
    }

    private static GenericKubernetesResource annotated(String kind, String name, String text) {
        GenericKubernetesResource object = object(kind, "v1", name, "{size: 1}");
        object.getMetadata().getAnnotations().put(KEPT, text);
        return object;
    }

    private GenericKubernetesResource read(String kind, String version, String name) {
        return admin.fetch(kind(kind, version), key(name)).orElseThrow();
    }

    private void editThroughV1(String kind, String spec) {
        admin.patch(read(kind, "v1", "a"), Map.of("spec", yaml(spec)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Route", "Path"})
    void aFieldStaysWithItsElementAndAnAmbiguousEditIsRefused(String kind) {
        admin.create(
                object(
                        kind,
                        "v2",
                        "a",
                        "{keyed: [{host: a, tlsSecret: of-a}, {host: b, tlsSecret: of-b}], plain: [{host: a, tlsSecret: of-a}, {host: b}]}"));
        editThroughV1(kind, "{keyed: [{host: b, weight: 70}, {host: c}], plain: [{host: c}, {host: a}]}");
        assertThatThrownBy(() -> editThroughV1(kind, "{plain: [{host: c}, {host: a, weight: 1}]}"))
                .hasMessageContainingAll("spec.plain", "no keys", "through v2");
        // The element that had the field is gone, so one of the same key is a new one.
        editThroughV1(kind, "{keyed: [{host: a}, {host: b, weight: 70}]}");
        assertThat(read(kind, "v2", "a").<Object>get("spec"))
                .isEqualTo(
                        yaml(
                                "{keyed: [{host: a}, {host: b, weight: 70, tlsSecret: of-b}], plain: [{host: c}, {host: a, tlsSecret: of-a}]}"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Route", "Path"})
    void aClientThatReplacesTheObjectKeepsWhatItCannotSee(String kind) {
        admin.create(object(kind, "v2", "a", "{size: 1, code: kept}"));
        cluster.client().resource(object(kind, "v1", "a", "{size: 2}")).update();
        cluster.client()
                .resource(object(kind, "v1", "a", "{size: 3}"))
                .forceConflicts()
                .serverSideApply();
        assertThat(read(kind, "v2", "a").<Object>get("spec")).isEqualTo(yaml("{size: 3, code: kept}"));

        String exported = read(kind, "v1", "a").getMetadata().getAnnotations().get(KEPT);
        admin.patch(read(kind, "v2", "a"), Map.of("spec", Map.of("code", "later")));
        for (String sent : List.of(exported, "{\"v9\":{}}", "junk")) {
            admin.patch(read(kind, "v1", "a"), Map.of("metadata", Map.of("annotations", Map.of(KEPT, sent))));
            assertThat(read(kind, "v2", "a").<String>get("spec", "code")).isEqualTo("later");
        }
        admin.patch(read(kind, "v1", "a"), Map.of("metadata", Map.of("annotations", Map.of(KEPT, "{}"))));
        assertThat(read(kind, "v2", "a").<Object>get("spec")).isEqualTo(yaml("{size: 3}"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Route", "Path"})
    void whatComesBackFromTheAnnotationIsHeldToTheSchema(String kind) {
        String forged = "{\"" + GROUP + "/v2\":{\"was\":{\"spec\":{%s}},\"became\":{\"spec\":{\"size\":1}}}}";
        Map.of(
                        "\"size\":5000",
                        "maximum",
                        "\"size\":1,\"keyed\":[{\"host\":\"unseen\"}]",
                        "contradicts",
                        "\"size\":\"many\"",
                        "type",
                        "\"size\":1,\"code\":\"UPPER\"",
                        "should match")
                .forEach((values, cause) -> assertThatThrownBy(
                                () -> admin.create(annotated(kind, "forged", forged.formatted(values))))
                        .hasMessageContainingAll(KEPT, cause));
        admin.create(annotated(kind, "overriding", forged.formatted("\"size\":2")));
        assertThat(read(kind, "v2", "overriding").<Integer>get("spec", "size")).isEqualTo(1);
        assertThat(admin.create(annotated(kind, "unplaced", "{\"unplaced\":[{\"v2\":\"only copy\"}]}"))
                        .getMetadata()
                        .getAnnotations()
                        .get(KEPT))
                .contains("only copy");
        admin.create(annotated(kind, "restored", forged.formatted("\"size\":1,\"code\":\"lower\"")));
        assertThat(read(kind, "v2", "restored").<String>get("spec", "code")).isEqualTo("lower");
    }

    /** Too large for an annotation, even compressed. */
    private static String blob(int seed) {
        byte[] noise = new byte[300_000];
        new Random(seed).nextBytes(noise);
        return Base64.getEncoder().encodeToString(noise);
    }

    @Test
    void aDeleteCannotStoreAnObjectWithoutAFieldThatItsFinalizersMayNeed() {
        Function<String, GenericKubernetesResource> through =
                version -> admin.fetch(kind("Link", version), UNMIGRATED).orElseThrow();
        for (String version : List.of("v1", "v2")) {
            assertThatThrownBy(() -> admin.delete(through.apply(version)))
                    .hasMessageContainingAll("finalizers", "through v2");
        }
        assertThat(through.apply("v2").<String>get("spec", "blob")).isEqualTo(blob(1));

        admin.patch(through.apply("v2"), Map.of("spec", Map.of("blob", "small")));
        admin.delete(through.apply("v1"));
        assertThat(through.apply("v2").isMarkedForDeletion()).isTrue();
        assertThat(through.apply("v2").<String>get("spec", "blob")).isEqualTo("small");
    }

    @Test
    void anObjectThatIsTooLargeToMigrateKeepsItsFieldsUntilItGoes() {
        for (String version : List.of("v1", "v2")) {
            for (String policy : List.of("Foreground", "Orphan")) {
                assertThatThrownBy(() -> admin.delete(
                                admin.fetch(kind("Link", version), UNHELD).orElseThrow(),
                                new DeleteOptionsBuilder()
                                        .withPropagationPolicy(policy)
                                        .build()))
                        .hasMessageContainingAll("denied the request", "through v2");
            }
        }
        assertThat(admin.fetch(kind("Link", "v2"), UNHELD).orElseThrow().<String>get("spec", "blob"))
                .isEqualTo(blob(1));

        GenericKubernetesResource last = admin.fetch(kind("Link", "v1"), UNHELD).orElseThrow();
        Heard<GenericKubernetesResource> heard =
                listen(informer(Watch.of(kind("Link", "v1")).in("default")));
        await().until(() -> heard.lines().contains("Synced"));
        admin.delete(last);

        await().until(() -> heard.lines().contains("Deleted unheld"));

        assertThat(admin.fetch(kind("Link", "v2"), UNHELD)).isEmpty();
    }

    @Test
    void aDeletionThatBeganBeforeTheStoredVersionChangedKeepsTheFieldsForItsLastFinalizer() {
        Function<String, GenericKubernetesResource> through =
                version -> admin.fetch(kind("Link", version), GOING).orElseThrow();
        Map<String, Object> release = Map.of("metadata", Map.of("finalizers", List.of("example.com/held")));

        for (String version : List.of("v1", "v2")) {
            assertThatThrownBy(() -> admin.patch(through.apply(version), release))
                    .hasMessageContainingAll("finalizers", "through v2");
            assertThatThrownBy(() ->
                            cluster.client().resource(through.apply(version)).delete())
                    .hasMessageContainingAll("finalizers", "through v2");
        }
        assertThat(through.apply("v2").<String>get("spec", "blob")).isEqualTo(blob(1));

        admin.patch(through.apply("v2"), Map.of("spec", Map.of("blob", "small")));
        admin.patch(through.apply("v2"), release);
        assertThat(through.apply("v2").<String>get("spec", "blob")).isEqualTo("small");
    }

    /** As when the hook that may be skipped times out. */
    @Test
    void theConversionItselfRefusesEveryChangeToAnObjectThatIsTooLargeToMigrate() {
        GenericKubernetesResource route = untyped(kind("Route", "v2"), "a", Map.of("blob", blob(1)));
        route.getMetadata().setFinalizers(List.of("example.com/held"));
        admin.create(route);
        writeStatus("Route", "v2", "{size: 1, plain: []}");
        store("routes", 0);
        skipOptionalGuard(true);
        try {
            await().untilAsserted(() -> assertThatThrownBy(() ->
                            admin.dryRun().patch(read("Route", "v2", "a"), Map.of("spec", Map.of("size", 1))))
                    .hasMessageContaining("conversion webhook"));
            List<Map<String, Object>> patches = List.of(
                    Map.of("spec", Map.of("size", 1)),
                    Map.of("metadata", Map.of("labels", Map.of("tier", "gold"))),
                    Map.of("metadata", Map.of("finalizers", List.of())));
            for (Map<String, Object> patch : patches) {
                assertThatThrownBy(() -> admin.patch(read("Route", "v2", "a"), patch))
                        .hasMessageContainingAll("conversion webhook", "too large");
            }
            assertThatThrownBy(() -> admin.patchSubresource(
                            read("Route", "v2", "a"), "status", Map.of("status", Map.of("size", 2)), RouteV2.class))
                    .hasMessageContaining("conversion webhook");
            assertThatThrownBy(() -> admin.delete(read("Route", "v2", "a"))).hasMessageContaining("conversion webhook");

            assertThat(cluster.client().resources(RouteV1.class).list().getItems())
                    .hasSize(1);
            assertThat(read("Route", "v2", "a").<String>get("spec", "blob")).isEqualTo(blob(1));
        } finally {
            skipOptionalGuard(false);
            store("routes", 1);
            await().untilAsserted(() ->
                    admin.dryRun().create(untyped(kind("Route", "v2"), "b", Map.of("blob", blob(1)))));
        }
    }

    /** The conversion cannot tell a write that changes nothing from a read. */
    @Test
    void noWriteMayPassUncheckedWhileTheCrdStoresAnotherVersionThanTheClasses() {
        Supplier<String> policy = () -> cluster
                .client()
                .admissionRegistration()
                .v1()
                .validatingWebhookConfigurations()
                .withName("routes")
                .get()
                .getWebhooks()
                .stream()
                .filter(hook -> hook.getName().startsWith("check-other-writes"))
                .findFirst()
                .orElseThrow()
                .getFailurePolicy();
        store("routes", 0);
        try {
            await().until(policy::get, "Fail"::equals);
        } finally {
            store("routes", 1);
        }
        await().until(policy::get, "Ignore"::equals);
        awaitAccepted(() -> admin.dryRun().create(untyped(kind("Route", "v2"), "b", Map.of("blob", blob(1)))));
    }

    private void skipOptionalGuard(boolean skipped) {
        cluster.client()
                .admissionRegistration()
                .v1()
                .validatingWebhookConfigurations()
                .withName("routes")
                .edit(configuration -> {
                    configuration.getWebhooks().stream()
                            .filter(hook -> hook.getName().startsWith("check-other-writes"))
                            .forEach(hook ->
                                    hook.getObjectSelector().setMatchLabels(skipped ? Map.of("on", "none") : Map.of()));
                    return configuration;
                });
    }

    private void apply(String manager, String version, Map<String, Object> spec) {
        // fabric8 would try a refused conversion again for twenty seconds.
        try (KubernetesClient once = new KubernetesClientBuilder()
                .withConfig(new ConfigBuilder(cluster.client().getConfiguration())
                        .withRequestRetryBackoffLimit(0)
                        .build())
                .build()) {
            once.resource(untyped(kind("Route", version), "a", spec))
                    .fieldManager(manager)
                    .forceConflicts()
                    .serverSideApply();
        }
    }

    @Test
    void anApplyThatPassesThroughAVersionWithoutRoomIsCarriedOutOrRefused() {
        apply("old", "v1", Map.of("size", 1));
        apply("new", "v2", Map.of("code", "first", "blob", blob(1)));
        for (Map<String, Object> spec :
                List.<Map<String, Object>>of(Map.of("code", "second"), Map.of("code", "first", "blob", blob(2)))) {
            assertThatThrownBy(() -> apply("new", "v2", spec)).hasMessageContaining("watchkeeper migrate");
        }
        assertThatThrownBy(() -> apply("old", "v2", Map.of("size", 1, "code", "second")))
                .hasMessageContaining("watchkeeper migrate");

        apply("new", "v2", Map.of("code", "first", "blob", blob(1), "size", 2));
        assertThat(read("Route", "v2", "a").<Object>get("spec"))
                .isEqualTo(Map.of("code", "first", "blob", blob(1), "size", 2));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Route", "Path"})
    void anApplyRemovesWhatItDropsAlthoughAnotherVersionHasAManager(String kind) {
        Consumer<String> apply = spec -> cluster.client()
                .resource(object(kind, "v2", "a", spec))
                .fieldManager("gitops")
                .serverSideApply();
        Consumer<String> applyStatus = status -> {
            GenericKubernetesResource object = object(kind, "v2", "a", "{}");
            object.setAdditionalProperty("status", yaml(status));
            cluster.client()
                    .resource(object)
                    .subresource("status")
                    .patch(
                            new PatchContext.Builder()
                                    .withPatchType(PatchType.SERVER_SIDE_APPLY)
                                    .withFieldManager("operator")
                                    .build(),
                            Json.text(Json.treeOf(object)));
        };
        apply.accept(
                "{size: 1, code: kept, blob: dropped, keyed: [{host: a, tlsSecret: dropped}, {host: b, tlsSecret: kept}]}");
        applyStatus.accept("{code: kept, blob: dropped}");
        cluster.client()
                .resource(object(kind, "v1", "a", "{size: 1}"))
                .fieldManager("old")
                .serverSideApply();

        apply.accept("{code: kept, keyed: [{host: a}, {host: b, tlsSecret: kept}]}");
        applyStatus.accept("{code: kept}");
        assertThat(read(kind, "v2", "a").<Object>get("spec"))
                .isEqualTo(yaml("{size: 1, code: kept, keyed: [{host: a}, {host: b, tlsSecret: kept}]}"));
        assertThat(read(kind, "v2", "a").<Object>get("status")).isEqualTo(yaml("{code: kept}"));
    }

    @Test
    void theStoredVersionTakesALargeFieldBesideAKeptOne() {
        admin.create(object("Route", "v1", "a", "{size: " + ONLY_IN_V1 + "}"));
        admin.patch(read("Route", "v2", "a"), Map.of("spec", Map.of("blob", blob(1))));
        assertThat(read("Route", "v1", "a").<Integer>get("spec", "size")).isEqualTo(ONLY_IN_V1);
        assertThat(read("Route", "v2", "a").<String>get("spec", "blob")).isEqualTo(blob(1));
    }

    /** As between the first and the last command of an upgrade. */
    @Test
    void aLargeFieldIsSafeWhileTheCrdStoresAnotherVersionThanTheClasses() {
        admin.create(untyped(kind("Route", "v2"), "a", Map.of("blob", blob(1))));
        store("routes", 0);
        try {
            await().untilAsserted(() -> assertThatThrownBy(() ->
                            admin.dryRun().create(untyped(kind("Route", "v2"), "b", Map.of("blob", blob(1)))))
                    .hasMessageContaining("too large"));
            assertThatThrownBy(() -> writeStatus("Route", "v2", "{size: 1}")).hasMessageContaining("too large");
            assertThatThrownBy(() -> admin.patch(read("Route", "v2", "a"), Map.of("spec", Map.of("size", 1))))
                    .hasMessageContaining("too large");
            assertThat(read("Route", "v2", "a").<String>get("spec", "blob")).isEqualTo(blob(1));
        } finally {
            store("routes", 1);
            // The hooks read the CRD anew for a large object.
            await().untilAsserted(() ->
                    admin.dryRun().create(untyped(kind("Route", "v2"), "b", Map.of("blob", blob(1)))));
        }
    }

    private ObjectNode routesCrd() {
        return (ObjectNode) Json.treeOf(admin.fetch(CustomResourceDefinition.class, new Key("", "routes." + GROUP))
                .orElseThrow());
    }

    /** Applies a release that stores v1, and returns what was said. */
    private List<String> rollBack(boolean servesV1, boolean servesV2) throws InterruptedException {
        ObjectNode earlier = routesCrd();
        earlier.withObject("/spec/versions/0").put("storage", true).put("served", servesV1);
        earlier.withObject("/spec/versions/1").put("storage", false).put("served", servesV2);
        List<String> said = new ArrayList<>();
        CrdRollout.apply(
                cluster.closing(new CrdServer(Cluster.of(plane.config()))), List.of(earlier), false, said::add);
        return said;
    }

    @ParameterizedTest
    @CsvSource({"true,true", "true,false", "false,true"})
    void aRollbackDoesNotStoreAVersionInWhichAnObjectIsNotWhole(boolean servesV1, boolean servesV2)
            throws InterruptedException {
        admin.create(untyped(kind("Route", "v2"), "a", Map.of("blob", blob(1))));
        admin.create(untyped(kind("Route", "v2"), "b", Map.of("size", UNCONVERTIBLE, "code", "kept")));

        assertThat(String.join("\n", rollBack(servesV1, servesV2)))
                .contains(
                        key("a") + " would not be whole in v1: some fields of v2 are too large",
                        key("b") + " would not be whole in v1: the fields that only v2 has cannot be kept",
                        "stores v2 until");
        assertThat(CrdServer.versions(routesCrd(), "storage")).containsExactly("v2");
        assertThat(CrdServer.versions(routesCrd(), "served")).containsExactly("v1", "v2");
    }

    @Test
    void aRollbackIsUndoneIfALargeObjectArrivesAfterTheCheck() throws InterruptedException {
        beforeNextCrdChange.set(() -> admin.create(untyped(kind("Route", "v2"), "a", Map.of("blob", blob(1)))));

        assertThat(String.join("\n", rollBack(true, false)))
                .contains(key("a") + " would not be whole in v1", "stores v2 until");
        assertThat(CrdServer.versions(routesCrd(), "storage")).containsExactly("v2");
        awaitAccepted(() -> admin.patch(read("Route", "v2", "a"), Map.of("spec", Map.of("size", 1))));
        assertThat(read("Route", "v2", "a").<String>get("spec", "blob")).isEqualTo(blob(1));
    }

    private void store(String plural, int version) {
        admin.jsonPatch(
                admin.fetch(CustomResourceDefinition.class, new Key("", plural + "." + GROUP))
                        .orElseThrow(),
                Stream.of(0, 1)
                        .map(i -> Map.of(
                                "op", "replace", "path", "/spec/versions/" + i + "/storage", "value", i == version))
                        .toList());
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"{keyed: [{host: b}]}|{keyed: [{host: b}], blob: kept}", "{size: 10}|{code: large, blob: kept}"})
    void anApplyRemovesTheSourceOfADerivedFieldUnlessAnotherManagerHoldsThat(String old, String expected) {
        cluster.client()
                .resource(object("Link", "v2", "a", "{code: large, blob: kept}"))
                .fieldManager("gitops")
                .serverSideApply();
        cluster.client()
                .resource(object("Link", "v1", "a", old))
                .fieldManager("old")
                .serverSideApply();
        cluster.client()
                .resource(object("Link", "v2", "a", "{blob: kept}"))
                .fieldManager("gitops")
                .serverSideApply();
        assertThat(read("Link", "v2", "a").<Object>get("spec")).isEqualTo(yaml(expected));
    }

    @Test
    void anEditThatAKeptFieldWouldUndoIsRefused() {
        admin.create(object("Link", "v2", "a", "{code: large}"));
        assertThatThrownBy(() -> editThroughV1("Link", "{size: 3}"))
                .hasMessageContainingAll("contradicts", "through v2");
        admin.patch(read("Link", "v2", "a"), Map.of("spec", yaml("{code: small, size: 3}")));
        editThroughV1("Link", "{size: 4}");
        assertThat(read("Link", "v2", "a").<Object>get("spec")).isEqualTo(yaml("{code: small, size: 4}"));
    }

    @Test
    void anObjectThatCannotBeCarriedWholeFailsNoListAndLosesNoField() {
        String blob = blob(1);
        assertThatThrownBy(() -> admin.create(untyped(kind("Path", "v2"), "a", Map.of("blob", blob))))
                .hasMessageContaining("too large to keep");

        admin.create(untyped(kind("Route", "v2"), "a", Map.of("blob", blob, "size", 1)));
        assertThat(cluster.client().resources(RouteV1.class).list().getItems())
                .singleElement()
                .satisfies(route ->
                        assertThat(route.getMetadata().getLabels()).containsEntry("watchkeeper.dev/whole-in", "v2"));
        assertThatThrownBy(() -> editThroughV1("Route", "{size: 2}")).hasMessageContaining("v2");
        assertThatThrownBy(() -> cluster.client()
                        .resource(object("Route", "v1", "a", "{size: 2}"))
                        .update())
                .hasMessageContaining("v2");
        assertThatThrownBy(() -> cluster.client()
                        .resources(RouteV1.class)
                        .withName("a")
                        .subresource("scale")
                        .patch(PatchContext.of(PatchType.JSON_MERGE), "{\"spec\":{\"replicas\":3}}"))
                .hasMessageContaining("through v2");
        admin.patch(
                read("Route", "v2", "a"),
                Map.of("metadata", Map.of("finalizers", List.of("example.com/held", "example.com/old"))));
        // As the namespace controller would, if it preferred v1.
        admin.delete(read("Route", "v1", "a"));
        admin.patch(read("Route", "v1", "a"), Map.of("metadata", Map.of("finalizers", List.of("example.com/held"))));
        assertThat(read("Route", "v2", "a").getFinalizers()).containsExactly("example.com/held");
        assertThat(read("Route", "v2", "a").getMetadata())
                .matches(metadata -> metadata.getDeletionTimestamp() != null
                        && metadata.getLabels().isEmpty());
        assertThat(read("Route", "v2", "a").<Object>get("spec")).isEqualTo(Map.of("blob", blob, "size", 1));
    }

    @Test
    void anObjectThatCannotBeConvertedBackIsNotStoredWithoutItsFields() {
        Map<String, Object> spec = Map.of("size", UNCONVERTIBLE, "code", "kept");
        assertThatThrownBy(() -> admin.create(untyped(kind("Path", "v2"), "a", spec)))
                .hasMessageContaining("the conversion back to v2 throws");
        assertThat(admin.fetch(kind("Path", "v1"), key("a"))).isEmpty();

        admin.create(untyped(kind("Route", "v2"), "a", spec));
        assertThat(read("Route", "v1", "a").getMetadata().getLabels()).containsEntry("watchkeeper.dev/whole-in", "v2");
        assertThatThrownBy(() -> editThroughV1("Route", "{size: 1}")).hasMessageContaining("through v2");
        GenericKubernetesResource copy = object("Route", "v1", "restored", "{size: 1}");
        copy.getMetadata().setLabels(read("Route", "v1", "a").getMetadata().getLabels());
        copy.getMetadata().setAnnotations(read("Route", "v1", "a").getMetadata().getAnnotations());
        assertThatThrownBy(() -> admin.create(copy)).hasMessageContaining("the conversion back to v2 throws");
        admin.patch(read("Route", "v2", "a"), Map.of("spec", Map.of("size", 1)));
        editThroughV1("Route", "{size: 2}");
        assertThat(read("Route", "v2", "a").<Object>get("spec")).isEqualTo(yaml("{size: 2, code: kept}"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Foreground", "Orphan"})
    void aDeleteCannotStoreAnObjectThatWouldFailEveryList(String policy) {
        assertThatThrownBy(() -> admin.delete(
                        admin.fetch(kind("Link", "v2"), ONE_WAY).orElseThrow(),
                        new DeleteOptionsBuilder().withPropagationPolicy(policy).build()))
                .hasMessageContainingAll("denied the request", "mend that function");
        assertThat(admin.fetch(kind("Link", "v2"), ONE_WAY).orElseThrow().isMarkedForDeletion())
                .isFalse();
    }

    /** As after a rollback to Pods whose function throws. */
    @Test
    void aChangeOfTheStoredVersionIsTakenBackUntilItsMigration() throws InterruptedException {
        admin.create(untyped(kind("Route", "v2"), "a", Map.of("size", UNCONVERTIBLE, "code", "kept")));
        store("routes", 0);

        assertThat(rollBack(true, false)).last().asString().contains("stores v2 until every object is whole in v1");
        assertThat(CrdServer.versions(routesCrd(), "storage")).containsExactly("v2");
        awaitAccepted(() -> admin.patch(read("Route", "v2", "a"), Map.of("spec", Map.of("code", "later"))));
    }

    /** The hook and the server each learn of a CRD's change a moment later. */
    private static void awaitAccepted(Runnable write) {
        await().untilAsserted(() -> assertThatCode(write::run).doesNotThrowAnyException());
    }

    /** The namespace controller and the garbage collector use the version that the server prefers. */
    @Test
    void anObjectThatCannotBeConvertedBackCanBeDeletedThroughTheOtherVersion() {
        Map<String, Object> spec = Map.of("size", UNCONVERTIBLE, "code", "kept");
        GenericKubernetesResource route = untyped(kind("Route", "v2"), "a", spec);
        route.getMetadata().setFinalizers(List.of("example.com/held", "example.com/old"));
        admin.create(route);

        admin.delete(read("Route", "v1", "a"));
        admin.patch(read("Route", "v1", "a"), Map.of("metadata", Map.of("finalizers", List.of("example.com/held"))));
        GenericKubernetesResource going = read("Route", "v2", "a");
        assertThat(going.<Object>get("spec")).isEqualTo(spec);
        assertThat(going.getMetadata().getLabels()).isEmpty();
        admin.patch(read("Route", "v1", "a"), Map.of("metadata", Map.of("finalizers", List.of())));
        assertThat(admin.fetch(kind("Route", "v2"), key("a"))).isEmpty();
    }

    @Test
    void aKeptFieldIsNotBlamedForAFunctionThatThrows() {
        admin.create(object("Route", "v1", "a", "{size: " + ONLY_IN_V1 + "}"));
        assertThatThrownBy(() -> admin.patch(read("Route", "v2", "a"), Map.of("spec", Map.of("size", UNCONVERTIBLE))))
                .hasMessageContaining("the conversion back to v2 throws");
    }

    @Test
    void aMigrationLeavesAnObjectThatCannotBeConvertedBack() {
        var server = cluster.closing(new CrdServer(Cluster.of(plane.config())));
        List<String> said = new CopyOnWriteArrayList<>();
        assertThatThrownBy(() -> Migration.toStorageVersion(server, server.crdOf("links." + GROUP), said::add))
                .hasMessageContaining("could not be moved");
        assertThat(said)
                .anyMatch(line -> line.contains("Cannot move " + ONE_WAY) && line.contains("conversion back to v2"));
        assertThat(admin.fetch(kind("Link", "v2"), ONE_WAY).orElseThrow().<String>get("spec", "code"))
                .isEqualTo("kept");
    }

    private void writeStatus(String kind, String version, String status) {
        cluster.client()
                .resource(read(kind, version, "a"))
                .subresource("status")
                .patch(PatchContext.of(PatchType.JSON_MERGE), Json.text(Json.treeOf(Map.of("status", yaml(status)))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Route", "Path"})
    void theKeptStatusChangesOnlyWithTheStatus(String kind) {
        admin.create(object(kind, "v2", "a", "{size: 1}"));
        writeStatus(kind, "v2", "{code: kept, plain: [{host: a, tlsSecret: of-a}, {host: b}]}");
        Object status = read(kind, "v2", "a").get("status");
        cluster.client().resource(object(kind, "v1", "a", "{size: 2}")).update();
        String forged = "{\"" + GROUP + "/v2\":{\"was\":{\"status\":{\"code\":\"UPPER\"}},\"became\":{\"status\":{}}}}";
        admin.patch(read(kind, "v1", "a"), Map.of("metadata", Map.of("annotations", Map.of(KEPT, forged))));
        admin.patch(read(kind, "v1", "a"), Map.of("metadata", Map.of("annotations", Map.of(KEPT, "{}"))));
        assertThat(read(kind, "v2", "a").<Object>get("status")).isEqualTo(status);

        assertThatThrownBy(() -> writeStatus(kind, "v1", "{plain: [{host: b}, {host: c}]}"))
                .hasMessageContaining("no keys");
        writeStatus(kind, "v1", "{plain: [{host: b}]}");
        writeStatus(kind, "v1", "{plain: [{host: b}, {host: c}]}");
        assertThat(read(kind, "v2", "a").<Object>get("status"))
                .isEqualTo(yaml("{code: kept, plain: [{host: b}, {host: c}]}"));
    }

    @Test
    void aDefaulterOfAnotherVersionSeesTheWholeObjectAndCannotLoseAField() {
        admin.create(object("Route", "v2", "a", "{size: 1, code: kept}"));
        cluster.client()
                .resource(object("Route", "v1", "a", "{size: " + DEFAULTED + "}"))
                .update();
        assertThat(read("Route", "v2", "a").<Object>get("spec"))
                .isEqualTo(Map.of("size", DEFAULTED, "code", "kept", "blob", "default"));

        assertThatThrownBy(() -> admin.create(
                        object("Path", "v2", "a", "{size: " + DEFAULTED + ", plain: [{host: a, tlsSecret: of-a}]}")))
                .hasMessageContaining("would lose fields");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Route", "Path"})
    void aManagerThatGoesBackToTheOldVersionDropsNoField(String kind) {
        cluster.client()
                .resource(object(
                        kind, "v2", "a", "{size: 1, code: kept, keyed: [{host: a, tlsSecret: of-a}, {host: b}]}"))
                .serverSideApply();
        cluster.client()
                .resource(object(kind, "v1", "a", "{size: 2, keyed: [{host: a}]}"))
                .serverSideApply();
        assertThat(read(kind, "v2", "a").<Object>get("spec"))
                .isEqualTo(yaml("{size: 2, code: kept, keyed: [{host: a, tlsSecret: of-a}]}"));
    }
}
