package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.packaging.cluster.internal.ConversionStop;
import dev.watchkeeper.packaging.cluster.internal.CrdRollout;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.cluster.internal.Migration;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.webhook.internal.Conversions;
import io.fabric8.kubernetes.api.model.ManagedFieldsEntry;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A CRD through new versions, migrations and an uninstall. No controller runs, so Pods and namespaces stay as written.
 */
class CrdLifecycleTest extends OwnPlaneTest {
    private final List<String> said = new CopyOnWriteArrayList<>();
    private CrdServer server;
    private String group;

    @BeforeEach
    void open() {
        server = cluster.closing(new CrdServer(Cluster.of(plane.config())));
        group = newGroup();
        said.clear();
    }

    private static ObjectNode yaml(String text) {
        return Yaml.read(text, "test").get(0);
    }

    private JsonNode post(String path, JsonNode object) {
        return server.rest().tree(Request.write("POST", path, Request.JSON, object));
    }

    private ObjectNode crd(String stored, String... versions) {
        return yaml("""
                apiVersion: apiextensions.k8s.io/v1
                kind: CustomResourceDefinition
                metadata: {name: things.%s}
                spec: {group: %1$s, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [%s]}""".formatted(
                        group,
                        Stream.of(versions)
                                .map(name ->
                                        "{name: %s, served: true, storage: %s, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}"
                                                .formatted(name, name.equals(stored)))
                                .collect(Collectors.joining(", "))));
    }

    private String reference(String path) {
        return "service: {namespace: %s, name: op-conversion, path: %s}".formatted(cluster.namespace(), path);
    }

    /** As the build derives it. The kind has no objects, so the server never calls the Service. */
    private ObjectNode converted(String... versions) {
        ObjectNode crd = crd("v1", versions);
        crd.withObject("/metadata/annotations").put(Conversions.DEPLOYED, "true");
        crd.withObject("/spec").set("conversion", Conversions.through(yaml(reference(Conversions.PATH))));
        return crd;
    }

    private ObjectNode live() {
        return server.crd("things." + group).orElseThrow();
    }

    private List<String> servedAfter(ObjectNode crd) throws InterruptedException {
        CrdRollout.apply(server, List.of(crd), false, said::add);
        return CrdServer.versions(live(), "served");
    }

    private Pod pod(String name, boolean ready, String... versions) {
        Pod pod = admin.create(new PodBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels("app", "op")
                .addToLabels(Stream.of(versions)
                        .collect(Collectors.toMap(version -> Conversions.podLabel("Thing", version), version -> "op")))
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("operator")
                .withImage("op")
                .endContainer()
                .endSpec()
                .build());
        return cluster.client()
                .resource(pod.edit()
                        .editStatus()
                        .addNewCondition()
                        .withType("Ready")
                        .withStatus(ready ? "True" : "False")
                        .endCondition()
                        .endStatus()
                        .build())
                .updateStatus();
    }

    @Test
    void aVersionIsServedOnlyWhileEveryPodConvertsItAndNotAfterTheOperatorHasGone() throws InterruptedException {
        String services = "/api/v1/namespaces/" + cluster.namespace() + "/services";
        post(services, yaml("metadata: {name: op-conversion}\nspec: {selector: {app: op}, ports: [{port: 443}]}"));
        String bundle =
                Base64.getEncoder().encodeToString(new Authority().certificate().getBytes(UTF_8));
        post("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", yaml("""
                metadata: {name: op, annotations: {watchkeeper.dev/deployed: 'true'}}
                webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: '%s', %s}}]""".formatted(
                        bundle, reference(Conversions.PROBE_PATH))));
        assertThat(servedAfter(crd("v1", "v1"))).containsExactly("v1");

        Pod first = pod("first", true);
        Pod second = pod("second", true, "v1", "v2");
        assertThat(servedAfter(converted("v1", "v2"))).containsExactly("v1");
        assertThat(said).last().asString().contains("waits until every Pod");
        admin.delete(first);
        assertThat(servedAfter(converted("v1", "v2"))).containsExactly("v1", "v2");
        JsonNode conversion = live().at("/spec/conversion");
        assertThat(conversion.at("/webhook/clientConfig/caBundle").asString()).isEqualTo(bundle);

        Pod third = pod("third", false, "v1", "v2", "v3");
        assertThat(servedAfter(converted("v1", "v2", "v3"))).containsExactly("v1", "v2");
        assertThat(live().at("/spec/conversion")).isEqualTo(conversion);

        assertThatThrownBy(() -> servedAfter(crd("v1", "v1", "v2"))).hasMessageContaining("needs its conversion");
        assertThatThrownBy(() -> ConversionStop.run(server, List.of(live()), said::add))
                .hasMessageContaining("still converts");
        admin.delete(second);
        admin.delete(third);
        cluster.client().services().withName("op-conversion").delete();
        ConversionStop.run(server, List.of(live()), said::add);
        assertThat(Conversions.isOn(live())).isFalse();
        assertThat(said).anyMatch(line -> line.contains("Deleted validatingwebhookconfigurations/op"));
        assertThat(servedAfter(converted("v1", "v2"))).containsExactly("v1");
        assertThat(Conversions.stoppedVersions(live())).containsExactly("v1", "v2");
    }

    @Test
    void aConvertedVersionIsStoredOnlyOnceTheObjectsHaveBeenReadThroughIt() throws InterruptedException {
        servedAfter(crd("v1", "v1"));
        create(cluster.namespace(), "v1", "a", "{}");
        ObjectNode next = crd("v2", "v1", "v2");
        // There is no such Service.
        next.withObject("/spec").set("conversion", Conversions.through(yaml(reference(Conversions.PATH))));
        assertThat(servedAfter(next)).containsExactly("v1", "v2");
        servedAfter(next);
        assertThat(said).last().asString().contains("stores v1 until");
        assertThat(said).anyMatch(line -> line.contains(key("a") + " as v2 fails") && line.contains("op-conversion"));
        assertThat(CrdServer.versions(live(), "storage")).containsExactly("v1");

        server.rest()
                .tree(Request.write(
                        "DELETE", CrdServer.path(next, "v1", cluster.namespace()) + "/a", Request.JSON, yaml("{}")));
        next.withObject("/spec/versions/0").put("served", false);
        CrdRollout.apply(server, List.of(next), true, said::add);
        assertThat(CrdServer.versions(live(), "storage")).containsExactly("v2");
        assertThat(CrdServer.versions(live(), "served")).containsExactly("v2");
    }

    @Test
    void aConversionThatIsDownDoesNotTakeTheStoredVersionBack() throws InterruptedException {
        servedAfter(crd("v1", "v1", "v2"));
        create(cluster.namespace(), "v1", "a", "{}");
        ObjectNode next = crd("v2", "v1", "v2");
        next.withObject("/spec").set("conversion", Conversions.through(yaml(reference(Conversions.PATH))));
        server.rest()
                .tree(Request.write(
                        "PUT",
                        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things." + group,
                        Request.JSON,
                        live().set("spec", next.get("spec"))));

        await().untilAsserted(() -> {
            servedAfter(next);
            assertThat(said).last().asString().contains("stores v2, and waits");
        });
        assertThat(CrdServer.versions(live(), "storage")).containsExactly("v2");
    }

    private void create(String namespace, String version, String name, String spec) {
        String text = "{\"apiVersion\":\"%s/%s\",\"kind\":\"Thing\",\"metadata\":{\"name\":\"%s\"},\"spec\":%s}"
                .formatted(group, version, name, spec);
        server.rest()
                .call(
                        new Request(
                                "POST",
                                CrdServer.path(crd("v1"), version, namespace),
                                Request.JSON,
                                new Request.Body(Request.JSON, text.getBytes(UTF_8)),
                                null,
                                true,
                                () -> {},
                                warning -> {},
                                Map.of()),
                        (code, body) -> code);
    }

    @Test
    void aVersionIsRemovedOnlyOnceNoObjectIsStoredOrManagedInIt() throws InterruptedException {
        servedAfter(crd("v1", "v1", "v2"));
        create(cluster.namespace(), "v2", "a", "{\"size\":1}");
        assertThatThrownBy(() -> servedAfter(crd("v2", "v2"))).hasMessageContaining("stored as v1");

        assertThat(servedAfter(crd("v1", "v1"))).containsExactly("v1");
        assertThat(live().at("/spec/versions")).hasSize(1);
        assertThat(admin.fetch(Kind.of(group + "/v1", "Thing"), key("a"))
                        .orElseThrow()
                        .getMetadata()
                        .getManagedFields())
                .extracting(ManagedFieldsEntry::getApiVersion)
                .containsOnly(group + "/v1");
    }

    @Test
    void aMigrationNamesWhatItCannotMoveAndMovesTheRest() throws InterruptedException {
        servedAfter(crd("v1", "v1"));
        String gone = cluster.newNamespace();
        create(gone, "v1", "stranded", "{}");
        // After small objects the pages have grown, and these large ones would make one of more than 16 MiB.
        IntStream.range(0, 42).parallel().forEach(i -> create(cluster.namespace(), "v1", "a" + i, "{}"));
        IntStream.range(0, 20)
                .parallel()
                .forEach(i -> create(cluster.namespace(), "v1", "b" + i, "\"" + "x".repeat(1_000_000) + "\""));
        create(cluster.namespace(), "v1", "b5-deep", "[".repeat(1500) + "]".repeat(1500));
        Namespace stuck = cluster.client().namespaces().withName(gone).require();
        admin.delete(stuck);
        cluster.client()
                .raw(
                        "/api/v1/namespaces/" + gone + "/finalize",
                        "PUT",
                        cluster.client()
                                .resource(stuck)
                                .require()
                                .edit()
                                .withNewSpec()
                                .endSpec()
                                .build());
        servedAfter(crd("v2", "v1", "v2"));

        assertThatThrownBy(() -> Migration.toStorageVersion(server, live(), said::add))
                .hasMessageContaining("2 of 64 objects");
        assertThat(said.stream().filter(line -> line.startsWith("Cannot move")))
                .satisfiesExactlyInAnyOrder(
                        line -> assertThat(line).contains(gone + "/stranded", "create its namespace again"),
                        line -> assertThat(line).contains("/b5-deep", "nesting"));
        assertThat(live().at("/status/storedVersions")).hasSize(2);
        assertThat(server.rest()
                        .tree(Request.get(CrdServer.path(live(), "v2", cluster.namespace()))
                                .accepting(Request.METADATA_LIST))
                        .path("items")
                        .valueStream()
                        .filter(object -> Migration.isManagedThrough(object, "v1"::equals)))
                .hasSize(1);
    }

    @Test
    void withoutAConversionNeitherANewStorageVersionNorAMigrationDropsAValue() throws InterruptedException {
        servedAfter(crd("v1", "v1"));
        create(cluster.namespace(), "v1", "holder", "{\"a\":1}");
        ObjectNode lacking = crd("v2", "v1", "v2");
        lacking.withObject("/spec/versions/1/schema/openAPIV3Schema").remove("x-kubernetes-preserve-unknown-fields");
        assertThatThrownBy(() -> servedAfter(lacking)).hasMessageContaining("no conversion");

        server.rest()
                .tree(Request.write(
                        "PATCH",
                        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things." + group,
                        Request.MERGE_PATCH,
                        lacking));
        assertThatThrownBy(() -> Migration.toStorageVersion(server, live(), said::add))
                .hasMessageContaining("1 of 1 objects");
        assertThat(said).last().asString().contains("holder", "is dropped once it is stored as v2");
    }
}
