package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.Webhooks;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.WebhookClientConfig;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import javax.net.ssl.HttpsURLConnection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WebhooksTest extends OwnPlaneTest {

    @TempDir
    Path directory;

    @Group("convert.watchkeeper.dev")
    @Version("v1")
    @io.fabric8.kubernetes.model.annotation.Kind("Box")
    @Plural("boxs")
    public static final class Metres extends CustomResource<Map<String, Integer>, Void> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @Group("convert.watchkeeper.dev")
    @Version("v2")
    @io.fabric8.kubernetes.model.annotation.Kind("Box")
    @Plural("boxs")
    public static final class Centimetres extends CustomResource<Map<String, Integer>, Void> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    private Spawned kubectlApply(String image) throws IOException {
        Path file = Files.writeString(
                directory.resolve("zs.yaml"),
                "apiVersion: zelda.io/v1\nkind: ZService\nmetadata: {name: shop}\nspec: {image: '" + image + "'}\n");
        var kubectl = new Spawned(List.of(
                required(plane.kubectl(), "kubectl"),
                "--kubeconfig",
                kubeconfig(),
                "--cache-dir",
                directory,
                "-n",
                cluster.namespace(),
                "apply",
                "--dry-run=server",
                "-f",
                file,
                "-o",
                "jsonpath=replicas={.spec.replicas}"));
        kubectl.exit();
        return kubectl;
    }

    @Test
    void theDemoDefaultsAndRefusesZServicesThroughKubectlAndUnregistersOnSigterm() throws IOException {
        Spawned demo = spawn(Main.class, "demo", "--keep", "--webhooks", "--sharded", "--kubeconfig", kubeconfig());
        demo.awaitOutput("Joined zservice-operator");
        await().untilAsserted(() -> assertThat(
                        kubectlApply("localhost:5000/shop").err())
                .contains("denied the request: spec.image 'localhost:5000/shop' needs a tag or a digest"));
        assertThat(kubectlApply("shop:latest").toString()).contains("replicas=1", "Warning: the tag latest moves");
        assertThat(kubectlApply("shop@sha256:abc").output()).isEqualTo("replicas=1");
        demo.process.destroy();
        demo.exit();
        assertThat(plane.client()
                        .admissionRegistration()
                        .v1()
                        .validatingWebhookConfigurations()
                        .list()
                        .getItems())
                .isEmpty();
    }

    @Test
    void aMutationSparesUnknownFieldsAndSlowOrFailingHooksDenyClearly() {
        Manager manager = manager();
        serve(Webhooks.builder(manager)
                .deadline(Duration.ofSeconds(2))
                .mutate(Widget.class, (widget, request) -> {
                    if (widget.getSpec().size() == 99) {
                        Thread.sleep(Long.MAX_VALUE);
                    }
                    widget.setSpec(new Widget.Spec(
                            widget.getSpec().size(), request.user() + (request.isDryRun() ? " tries" : "")));
                })
                .validateDelete(Widget.class, (widget, request) -> {
                    throw new IllegalStateException(widget.getMetadata().getName() + " is precious");
                }));
        GenericKubernetesResource raw = untyped(Kind.of(Widget.class), "w", Map.of("colour", "red"));
        await().until(() -> "admin tries"
                .equals(cluster.client().resource(raw).dryRun().create().get("spec", "config")));
        GenericKubernetesResource created = admin.create(raw);
        assertThat(created.<Object>get("spec")).isEqualTo(Map.of("colour", "red", "config", "admin"));
        await().untilAsserted(() -> assertThatThrownBy(
                        () -> cluster.client().resource(created).dryRun().delete())
                .hasMessageContaining("w is precious"));
        assertThatThrownBy(() -> admin.create(Widget.of("slow", 99)))
                .hasMessageContaining("did not decide within 2000 ms");
        assertThatThrownBy(() -> admin.create(untyped(Kind.of(Widget.class), "odd", Map.of("size", "large"))))
                .hasMessageContaining(".spec.size");
        assertThat(manager.metrics()
                        .get("controller.runtime.webhook.requests")
                        .tags("webhook", "/mutate-test-watchkeeper-dev-v1-widget", "code", "200")
                        .counter()
                        .count())
                .isGreaterThan(3);
    }

    @Test
    void convertsBothWaysAndReplicasShareOneCertificate() {
        CustomResourceDefinition crd = Widget.crd("convert.watchkeeper.dev", "Box");
        crd.getSpec()
                .getVersions()
                .add(crd.getSpec()
                        .getVersions()
                        .get(0)
                        .edit()
                        .withName("v2")
                        .withStorage(false)
                        .build());
        plane.installCrd(crd);
        Supplier<Webhooks> replica = () -> serve(Webhooks.builder(manager())
                .convert(Metres.class, Centimetres.class, old -> {
                    var box = new Centimetres();
                    box.setMetadata(old.getMetadata()
                            .edit()
                            .removeFromAnnotations("only-in-v1")
                            .build());
                    box.setSpec(Map.of("cm", old.getSpec().get("m") * 100));
                    return box;
                })
                .convert(Centimetres.class, Metres.class, box -> {
                    var old = new Metres();
                    old.setSpec(Map.of("m", box.getSpec().get("cm") / 100));
                    return old;
                }));
        assertThat(replica.get().port()).isPositive();
        Secret issued = admin.fetch(Secret.class, key("test")).orElseThrow();
        assertThat(replica.get().port()).isPositive();
        assertThat(admin.fetch(Secret.class, key("test"))).contains(issued);
        admin.create(new GenericKubernetesResourceBuilder(untyped(Kind.of(Metres.class), "a", Map.of("m", 2)))
                .editMetadata()
                .addToAnnotations("only-in-v1", "")
                .endMetadata()
                .build());
        await().until(() ->
                admin.fetch(Centimetres.class, key("a")).orElseThrow().getSpec().equals(Map.of("cm", 200)));
        assertThat(admin.fetch(Centimetres.class, key("a"))
                        .orElseThrow()
                        .getMetadata()
                        .getAnnotations())
                .isEmpty();
        label(admin.create(untyped(Kind.of(Centimetres.class), "b", Map.of("cm", 300))), "kept", "yes");
        assertThat(admin.fetch(Metres.class, key("b")).orElseThrow())
                .matches(box -> box.getSpec().equals(Map.of("m", 3))
                        && box.getMetadata().getLabels().containsKey("kept"));
    }

    @Test
    void followsARotatedCertificateAndRefusesBadBodies() throws Exception {
        List<Authority> authorities = List.of(new Authority(), new Authority());
        List<Identity> identities = authorities.stream()
                .map(authority -> authority.issue("CN=test", List.of("127.0.0.1")))
                .toList();
        Files.writeString(directory.resolve("tls.crt"), identities.get(0).certificate());
        Files.writeString(
                directory.resolve("tls.key"), "\uFEFF" + identities.get(0).key().replace("\n", "\r\n"));
        Webhooks webhooks = cluster.closing(Webhooks.builder(manager())
                .validate(Pod.class, (pod, request) -> {})
                .listen("127.0.0.1", 0)
                .certificates(directory)
                .start());
        BiFunction<Integer, Integer, Callable<Integer>> post = (trusted, size) -> () -> {
            var connection =
                    (HttpsURLConnection) URI.create("https://127.0.0.1:" + webhooks.port() + "/validate--v1-pod")
                            .toURL()
                            .openConnection();
            connection.setSSLSocketFactory(identities
                    .get(trusted)
                    .tls(authorities.get(trusted).certificate())
                    .getSocketFactory());
            connection.setDoOutput(true);
            connection.getOutputStream().write(new byte[size]);
            return connection.getResponseCode();
        };
        assertThat(post.apply(0, (32 << 20) + 1).call()).isEqualTo(413);
        Files.writeString(directory.resolve("tls.crt"), identities.get(1).certificate());
        await().during(Duration.ofMillis(1500)).until(post.apply(0, 1), status -> status == 400);
        Files.writeString(directory.resolve("tls.key"), identities.get(1).key());
        await().ignoreExceptions().until(post.apply(1, 1), status -> status == 400);
    }

    static final class SmallServer {
        private SmallServer() {}

        public static void main(String[] args) throws InterruptedException {
            Manager manager = Manager.builder()
                    .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                    .build();
            Webhooks hooks = Webhooks.builder(manager)
                    .validate(ConfigMap.class, (map, request) -> Thread.sleep(50))
                    .listen("127.0.0.1", 0)
                    .certificates(Path.of(args[1]))
                    .start();
            System.out.println("port " + hooks.port() + " is open");
            new CountDownLatch(1).await();
        }
    }

    @Test
    void aSmallHeapSurvivesACrowdOfLargeReviewsAndOfSilentClients() throws Exception {
        var authority = new Authority();
        Identity identity = authority.issue("CN=test", List.of("127.0.0.1"));
        Files.writeString(directory.resolve("tls.crt"), identity.certificate());
        Files.writeString(directory.resolve("tls.key"), identity.key());
        List<Object> command = new ArrayList<>(Spawned.javaCommand(SmallServer.class));
        command.set(command.indexOf("-Xmx128m"), "-Xmx64m");
        command.addAll(List.of(kubeconfig(), directory));
        Spawned server = cluster.closing(new Spawned(command));
        server.awaitOutput("is open");
        int port = Integer.parseInt(server.toString().replaceFirst("(?s).*port (\\d+) is open.*", "$1"));
        ConfigMap large = map("large", "x".repeat(900_000));
        byte[] review = Json.bytes(Map.of(
                "apiVersion",
                "admission.k8s.io/v1",
                "kind",
                "AdmissionReview",
                "request",
                Map.of("uid", "u", "operation", "UPDATE", "object", large, "oldObject", large)));
        var tls = identity.tls(authority.certificate()).getSocketFactory();
        Callable<Integer> post = () -> {
            var connection = (HttpsURLConnection) URI.create("https://127.0.0.1:" + port + "/validate--v1-configmap")
                    .toURL()
                    .openConnection();
            connection.setSSLSocketFactory(tls);
            connection.setDoOutput(true);
            connection.getOutputStream().write(review);
            return connection.getResponseCode();
        };
        ExecutorService crowd = Executors.newFixedThreadPool(40);
        cluster.closing(crowd::shutdownNow);

        // Under this load a review may be refused or cut off, and is then sent again, as the API server's clients
        // would.
        Callable<Integer> insist = () -> await().ignoreExceptions().until(post, code -> code != 429);
        for (Future<Integer> each : crowd.invokeAll(Collections.nCopies(40, insist))) {
            assertThat(each.get()).isEqualTo(200);
        }
        for (int i = 0; i < 200; i++) {
            cluster.closing(new Socket(InetAddress.getLoopbackAddress(), port))
                    .getOutputStream()
                    .write(22);
        }
        await().ignoreExceptions().until(post, code -> code == 200);
        assertThat(server.toString()).doesNotContain("OutOfMemoryError");
    }

    @Test
    void noHookKeepsAFinalizerFromBeingRemovedWhetherOrNotItRuns() {
        Widget held = Widget.of("held", 1);
        held.getMetadata().setFinalizers(List.of("example.com/a", "example.com/b"));
        Widget stored = admin.create(held);
        Webhooks webhooks = serve(Webhooks.builder(manager()).validate(Widget.class, (widget, request) -> {
            throw new IllegalStateException("never");
        }));
        Map<String, Object> onlyB = Map.of("finalizers", List.of("example.com/b"));
        await().untilAsserted(() -> assertThatThrownBy(() ->
                        admin.dryRun().patch(stored, Map.of("metadata", onlyB, "spec", Map.of("size", 2))))
                .hasMessageContaining("never"));
        admin.patch(stored, Map.of("metadata", onlyB));
        webhooks.close();
        assertThatThrownBy(() -> admin.patch(
                        stored, Map.of("metadata", Map.of("finalizers", List.of(), "labels", Map.of("a", "b")))))
                .hasMessageContaining("failed calling webhook");
        assertThat(admin.patch(stored, Map.of("metadata", Map.of("finalizers", List.of())))
                        .getMetadata()
                        .getFinalizers())
                .isEmpty();
    }

    @Test
    void theBundleIsMendedAnotherInstallIsRefusedAndAServerThatCannotCallIsAFinding() {
        Manager manager = manager();
        serve(Webhooks.builder(manager).validate(Widget.class, (widget, request) -> {}));
        var configuration = plane.client()
                .admissionRegistration()
                .v1()
                .validatingWebhookConfigurations()
                .withName("test");
        Supplier<WebhookClientConfig> first =
                () -> configuration.require().getWebhooks().get(0).getClientConfig();
        WebhookClientConfig registered = first.get();
        admin.jsonPatch(
                configuration.require(), List.of(Map.of("op", "remove", "path", "/webhooks/0/clientConfig/caBundle")));
        await().until(first::get, registered::equals);

        TestCluster other = cluster.closing(new TestCluster(plane));
        assertThatThrownBy(
                        () -> serve(Webhooks.builder(other.manager()).validate(Widget.class, (widget, request) -> {})))
                .hasMessageContaining("belongs to another install");
        assertThat(first.get()).isEqualTo(registered);

        admin.jsonPatch(
                configuration.require(),
                List.of(Map.of(
                        "op",
                        "replace",
                        "path",
                        "/webhooks/1/clientConfig/url",
                        "value",
                        registered.getUrl() + "-nowhere")));
        await().untilAsserted(() ->
                assertThat(manager.findings()).extracting(Finding::code).contains("unreachable-webhook"));
    }
}
