package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whoever may read an object, its Events, the page or a trace must not learn a Secret's value from them. */
class SecretsTest extends ClusterTest {
    private static final String PASSWORD = "correct-horse";

    private final List<String> traced = new CopyOnWriteArrayList<>();
    private Manager manager;

    private static Secret secret(String name, String password) {
        return new SecretBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .addToStringData("password", password)
                .build();
    }

    private static String passwordIn(Secret secret) {
        return new String(Base64.getDecoder().decode(secret.getData().get("password")), UTF_8);
    }

    private String fetch(Context<?> context) {
        return passwordIn(context.fetch(Secret.class, key("login")).orElseThrow());
    }

    @BeforeEach
    void prepare() {
        admin.create(secret("login", PASSWORD));
        ObservationRegistry traces = ObservationRegistry.create();
        traces.observationConfig().observationHandler(new ObservationHandler<>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return true;
            }

            @Override
            public void onError(Observation.Context context) {
                traced.add(String.valueOf(context.getError()));
            }
        });
        manager = manager(options -> options.diagnoseAfter(Duration.ofSeconds(1))
                .listen("127.0.0.1", 0)
                .observations(traces));
    }

    @Test
    void noWayToReadASecretOrToSaySomethingShowsItsValue() throws IOException {
        List<String> ways = List.of("cache", "json", "future", "background", "written", "waiting");
        ways.forEach(way -> admin.create(Widget.of(way, 1)));
        manager.controller(Widget.class)
                .reads(Secret.class)
                .reportsReady()
                .onFailure((context, cause) -> context.setStatus(
                        Map.of("lastError", cause.getMessage(), "errors", List.of(cause.getMessage()))))
                .reconcile((widget, context) -> {
                    String way = widget.getMetadata().getName();
                    String password = switch (way) {
                        case "cache" ->
                            passwordIn(context.get(Secret.class, "login").orElseThrow());
                        case "json" -> {
                            assertThat(context.cache(Kind.of(Secret.class))
                                            .get(key("login"))
                                            .orElseThrow()
                                            .json())
                                    .isNotEmpty();
                            yield PASSWORD;
                        }
                        case "future" ->
                            CompletableFuture.supplyAsync(() -> fetch(context)).get();
                        case "background" ->
                            context.inBackground(
                                            "read",
                                            () -> passwordIn(manager.client()
                                                    .fetch(Secret.class, key("login"))
                                                    .orElseThrow()))
                                    .orElse(null);
                        case "written" -> {
                            context.unowned().applyAll(List.of(secret("made", PASSWORD)));
                            yield PASSWORD;
                        }
                        default -> fetch(context);
                    };
                    if (password == null || way.equals("waiting")) {
                        return Result.waiting("Login", "trying " + password);
                    }
                    context.event("Trying", "with " + password);
                    throw new TerminalException("no login with " + password);
                });
        manager.start();

        for (String way : ways) {
            assertThat(cluster.await(
                                    Widget.class,
                                    way,
                                    widget -> widget.conditions().toString().contains("(hidden)"))
                            .getStatus()
                            .toString())
                    .doesNotContain(PASSWORD);
        }
        await().untilAsserted(() ->
                assertThat(cluster.client().v1().events().list().getItems()).hasSize(10));
        assertThat(cluster.client().v1().events().list().getItems() + get(manager, "/status.json") + traced)
                .doesNotContain(PASSWORD);
        assertThat(traced).anyMatch(error -> error.contains("no login with (hidden)"));
    }

    /** One way at a time, as fabric8 decodes on its own threads, for whatever is running. */
    @ParameterizedTest
    @ValueSource(strings = {"get", "list", "generic", "generic-list", "watch", "refused"})
    void norDoesAnyWayThroughTheUnfencedClient(String way) {
        admin.create(Widget.of("w", 1));
        // The proxy carries no websocket.
        manager = cluster.manager();
        KubernetesClient client = manager.unfencedClient();
        var secrets = client.secrets().inNamespace(cluster.namespace());
        var generic = client.genericKubernetesResources("v1", "Secret").inNamespace(cluster.namespace());
        manager.controller(Widget.class).reportsReady().reconcile((widget, context) -> {
            switch (way) {
                case "get" -> secrets.withName("login").require();
                case "list" -> secrets.list();
                case "generic" -> generic.withName("login").require();
                case "generic-list" -> generic.list();
                case "watch" -> {
                    var seen = new CompletableFuture<Secret>();
                    try (var informer = secrets.withName("late").inform()) {
                        informer.addEventHandler(new ResourceEventHandler<>() {
                            @Override
                            public void onAdd(Secret secret) {
                                seen.complete(secret);
                            }

                            @Override
                            public void onUpdate(Secret before, Secret after) {}

                            @Override
                            public void onDelete(Secret secret, boolean isInferred) {}
                        });
                        admin.apply(secret("late", PASSWORD));
                        seen.get();
                    }
                }
                default ->
                    assertThatThrownBy(secrets.resource(secret("no name", PASSWORD))::create)
                            .hasMessageContaining("Invalid value");
            }
            throw new TerminalException("no login with " + PASSWORD);
        });
        manager.start();

        awaitFailureWithoutThePassword();
    }

    @ParameterizedTest
    @ValueSource(strings = {"merge", "strategic", "json", "json-map", "unfenced-merge", "unfenced-json"})
    void norDoesAPatchThatTheServerRefuses(String way) {
        admin.create(Widget.of("w", 1));
        Secret frozen = admin.create(
                secret("frozen", "another").edit().withImmutable(true).build());
        String encoded = Base64.getEncoder().encodeToString(PASSWORD.getBytes(UTF_8));
        var plain = Map.of("stringData", Map.of("password", PASSWORD));
        var oneKey = List.of(Map.of("op", "replace", "path", "/data/password", "value", encoded));
        var allKeys = List.of(Map.of("op", "replace", "path", "/data", "value", Map.of("password", encoded)));
        var client = manager.client();
        var unfenced = manager.unfencedClient()
                .secrets()
                .inNamespace(cluster.namespace())
                .withName("frozen");
        manager.controller(Widget.class).reportsReady().reconcile((widget, context) -> {
            assertThatThrownBy(() -> {
                        switch (way) {
                            case "merge" -> client.patch(frozen, plain);
                            case "strategic" -> client.strategicPatch(frozen, Map.of("data", Map.of("a", encoded)));
                            case "json" -> client.jsonPatch(frozen, oneKey);
                            case "json-map" -> client.jsonPatch(frozen, allKeys);
                            case "unfenced-merge" ->
                                unfenced.patch(PatchContext.of(PatchType.JSON_MERGE), "stringData:\n  a: " + PASSWORD);
                            default -> unfenced.patch(PatchContext.of(PatchType.JSON), Json.text(Json.treeOf(oneKey)));
                        }
                    })
                    .hasMessageContaining("422");
            throw new TerminalException("no login with " + PASSWORD);
        });
        manager.start();

        awaitFailureWithoutThePassword();
    }

    @Test
    void norDoesTheServersQuoteOfAMalformedPatchAndOfTheSecretBeforeIt() {
        admin.create(Widget.of("w", 1));
        Secret rotated = secret("rotated", "another");
        rotated.getMetadata()
                .setAnnotations(Map.of(
                        "kubectl.kubernetes.io/last-applied-configuration",
                        Json.text(Json.treeOf(secret("rotated", "former-horse")))));
        admin.create(rotated);
        var patch = Map.of("stringData", Map.of("a", "<\"quoted-horse", "b", Map.of("c", List.of("nested-horse"))));
        var unfenced = manager.unfencedClient().secrets().inNamespace(cluster.namespace());
        manager.controller(Widget.class).reconcile((widget, context) -> {
            unfenced.withName("rotated").patch(PatchContext.of(PatchType.JSON_MERGE), Json.text(Json.treeOf(patch)));
            return Result.done();
        });
        manager.start();

        await().untilAsserted(() -> assertThat(traced).isNotEmpty());
        assertThat(traced.get(0))
                .contains("last-applied", "stringData", "(hidden)")
                .doesNotContain("horse");
    }

    @Test
    void norDoesLongWorkThatReadsItOnAnotherThreadAfterItsReconcile() {
        admin.create(Widget.of("w", 1));
        var hasBegun = new CountDownLatch(1);
        var reconcileIsOver = new CountDownLatch(1);
        manager.controller(Widget.class).reportsReady().reconcile((widget, context) -> {
            context.inBackground("login", () -> {
                hasBegun.countDown();
                reconcileIsOver.await();
                throw new TerminalException("no login with " + readUnfenced());
            });
            hasBegun.await();
            return Result.waiting("Login", "trying");
        });
        manager.start();
        cluster.awaitQuiescence(manager);
        reconcileIsOver.countDown();

        awaitFailureWithoutThePassword();
    }

    private void awaitFailureWithoutThePassword() {
        assertThat(cluster.await(
                                Widget.class,
                                "w",
                                widget -> widget.conditions().toString().contains("no login"))
                        .getStatus()
                        .toString())
                .contains("no login with (hidden)");
    }

    private String readUnfenced() {
        return passwordIn(manager.unfencedClient()
                .secrets()
                .inNamespace(cluster.namespace())
                .withName("login")
                .require());
    }

    @Test
    void aPlanHidesAsARunDoesAndSoFindsNoChange() {
        admin.create(Widget.of("w", 1));
        manager.controller(Widget.class)
                .plannable()
                .reportsReady()
                .reconcile((widget, context) -> Result.waiting("Login", "trying " + readUnfenced()));
        cluster.awaitQuiescence(manager.start());

        assertThat(manager.plan().toString()).contains("Reconciled 1 object: 0 to create, 0 to change");
    }

    @Test
    void aMessageThatAnEarlierReleaseHasLeakedIsClearedAndAnotherManagersStays() {
        String leaked = "no login with " + PASSWORD;
        Map.of("ours", "widget", "theirs", "auditor")
                .forEach((name, author) -> cluster.client()
                        .resource(admin.create(Widget.of(name, 1)))
                        .subresource("status")
                        .patch(
                                new PatchContext.Builder()
                                        .withPatchType(PatchType.SERVER_SIDE_APPLY)
                                        .withFieldManager(author)
                                        .build(),
                                Json.text(Json.treeOf(Map.of(
                                        "apiVersion",
                                        new Widget().getApiVersion(),
                                        "kind",
                                        "Widget",
                                        "status",
                                        Map.of("lastError", leaked))))));
        manager.controller(Widget.class).reconcile((widget, context) -> {
            context.setStatus(Map.of("lastError", "no login with " + fetch(context)));
            return Result.done();
        });

        cluster.awaitQuiescence(manager.start());

        assertThat(admin.fetch(Widget.class, key("ours"))
                        .orElseThrow()
                        .getStatus()
                        .toString())
                .contains("no login with (hidden)");
        assertThat(admin.fetch(Widget.class, key("theirs"))
                        .orElseThrow()
                        .getStatus()
                        .toString())
                .contains(leaked);
    }

    @Test
    void norDoesASweepOrAPollThatFailsWithIt() {
        admin.create(Widget.of("w", 1));
        manager.controller(Widget.class)
                .sweep(
                        (widget, context) -> fetch(context),
                        password -> Sweep.of(
                                () -> {
                                    throw new IOException("cannot list with " + password);
                                },
                                orphan -> {}))
                .polls("state", Duration.ofSeconds(1), (widget, context) -> {
                    throw new IOException("cannot poll with " + fetch(context));
                })
                .reconcile((widget, context) -> Result.done());
        manager.start();

        await().untilAsserted(() ->
                assertThat(manager.findings().toString()).contains("cannot list with", "cannot poll with"));
        assertThat(manager.findings().toString()).doesNotContain(PASSWORD);
    }
}
