package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.cli.history.internal.TimelineServer;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** The recorder as it is used after an incident. */
class IncidentTest extends ClusterTest {
    @TempDir
    Path directory;

    private Spawned record(Object... arguments) {
        Spawned recorder = spawn(
                Main.class,
                Stream.concat(
                                Stream.of(
                                        "record",
                                        "-n",
                                        cluster.namespace(),
                                        "--kubeconfig",
                                        kubeconfig(),
                                        "--state",
                                        directory.resolve("state"),
                                        "--sink",
                                        "stdout"),
                                Arrays.stream(arguments))
                        .toArray());
        recorder.awaitOutput("recording\n");
        return recorder;
    }

    private Spawned history(Object... arguments) {
        return spawn(
                Main.class,
                Stream.concat(Stream.of("history", "--state", directory.resolve("state")), Arrays.stream(arguments))
                        .toArray());
    }

    private Pod pod(String name, String app) {
        return admin.create(new PodBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels("app", app)
                .addToLabels("pod-template-hash", "abc")
                .addNewOwnerReference()
                .withApiVersion("example.com/v1")
                .withKind("ReplicaSet")
                .withName(app + "-abc")
                .withUid("u")
                .withController(true)
                .endOwnerReference()
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("c")
                .withImage("i")
                .addNewEnv()
                .withName("TOKEN")
                .withValue("hunter2")
                .endEnv()
                .endContainer()
                .endSpec()
                .build());
    }

    private void warn(String pod, String reason, String message, Instant time) {
        admin.create(new EventBuilder()
                .withNewMetadata()
                .withGenerateName("e")
                .endMetadata()
                .withType("Warning")
                .withReason(reason)
                .withMessage(message)
                .withLastTimestamp(time.truncatedTo(ChronoUnit.SECONDS).toString())
                .withNewInvolvedObject()
                .withApiVersion("v1")
                .withKind("Pod")
                .withNamespace(cluster.namespace())
                .withName(pod)
                .endInvolvedObject()
                .build());
    }

    @Test
    void aTreeShowsPodsLongGoneTheirWarningsAndWhoChangedThemAlsoOnTheTimeline() throws Exception {
        Spawned recorder = record(
                "pods", "events", "absent.example.com", "-l", "app=web", "--redact-env", "--redact", "spec.mistyped");
        Pod web = pod("web-abc-1", "web");
        pod("other-abc-1", "other");
        Instant earlier = Instant.now().minus(Duration.ofMinutes(30));
        warn("other-abc-1", "Unwanted", "no", Instant.now());
        warn("web-abc-1", "OOMKilling", "earlier", earlier);
        warn("web-abc-1", "BackOff", "<img src=x>", Instant.now());
        label(web, "tier", "front");
        admin.delete(web);
        await().until(() -> recorder.out().contains("DELETED") && recorder.out().contains("BackOff"));
        assertThat(recorder.out()).doesNotContain("hunter2", "Unwanted", "managedFields");
        assertThat(recorder.err()).contains("spec.mistyped has matched nothing", "no resource 'absent.example.com'");

        Spawned tree = history("deploy/web", "--tree");
        Spawned window = history("--warnings", "--count", "--since", "40m", "--until", "20m");
        assertThat(tree.output())
                .containsSubsequence(earlier.truncatedTo(ChronoUnit.SECONDS).toString(), "OOMKilling", "ADDED")
                .contains("BackOff", "tier", "(by watchkeeper)", "DELETED");
        assertThat(window.output()).contains("OOMKilling").doesNotContain("BackOff");
        assertThat(window.err()).contains("was not being recorded yet.");
        Spawned ofKind = history("pods", "--count");
        Spawned typo = history("deploy", "wbe");
        assertThat(ofKind.output()).contains("OOMKilling", "BackOff");
        assertThat(typo.output()).isEmpty();
        assertThat(typo.err()).contains("anything named wbe");

        Spawned served = history("--serve");
        served.awaitOutput("Ctrl-C");
        Browser browser = cluster.closing(new Browser(1100, 800));
        browser.driver.get(served.out().strip());
        browser.awaitText("#lanes", "Deployment/" + cluster.namespace() + "/web");
        browser.run("document.querySelector('#lanes button.warning').click()");
        browser.awaitText("#records", "OOMKilling");
        browser.run("[...document.querySelectorAll('#lanes button.warning')].pop().click()");
        browser.awaitText("#records", "BackOff: <img src=x>");
        browser.driver.navigate().refresh();
        browser.awaitText("#records", "BackOff: <img src=x>");
        assertThat(browser.run("return document.images.length")).isEqualTo(0L);
        browser.save("timeline");
        browser.run("document.querySelector('#out').click()");
        await().until(() -> browser.driver.getCurrentUrl().contains("from="));
        assertThat(
                        browser.run(
                                "return performance.getEntriesByType('resource').every(each => each.name.startsWith(location.origin))"))
                .isEqualTo(true);
    }

    @Test
    void downtimeIsNamedAndWhatIsNoLongerFollowedIsNotShownAsLive() {
        ConfigMap map = create("web");
        Spawned first = record("configmaps");
        first.process.destroy();
        first.exit();
        Instant down = Instant.now();
        admin.delete(map);
        Spawned second = record("secrets");
        second.process.destroy();
        second.exit();

        Spawned window = history("cm/web", "--since", down.plusMillis(1));
        Spawned state = history("--at", "now", "-o", "wide");
        Spawned then = history("--at", down, "-o", "wide");
        assertThat(window.output()).isEmpty();
        assertThat(state.output()).doesNotContain("ConfigMap/web");
        assertThat(state.err()).contains("stopped following");
        assertThat(then.output()).contains("ConfigMap/web");
        await().untilAsserted(() -> {
            Spawned later = history("cm/web", "--since", down.plusMillis(1));
            later.output();
            assertThat(later.err()).contains("ConfigMap was not being recorded");
        });
    }

    @Test
    void eachRouteGetsItsRecordsInItsFormat() throws IOException {
        Map<String, List<String>> bodies = new ConcurrentHashMap<>();
        Set<String> indexed = ConcurrentHashMap.newKeySet();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
                bodies.computeIfAbsent(exchange.getRequestURI().getPath(), unused -> new CopyOnWriteArrayList<>())
                        .add(body);
                List<String> lines = body.lines().toList();
                byte[] answer = IntStream.range(
                                0, exchange.getRequestURI().getPath().endsWith("_bulk") ? lines.size() / 2 : 0)
                        .mapToObj(i -> "{\"create\":{\"status\":"
                                + (lines.get(2 * i + 1).contains("Poison")
                                        ? "400,\"error\":{\"type\":\"mapper_parsing\"}"
                                        : indexed.add(lines.get(2 * i)) ? "201" : "409")
                                + "}}")
                        .collect(Collectors.joining(",", "{\"items\":[", "]}"))
                        .getBytes(UTF_8);
                exchange.sendResponseHeaders(200, answer.length);
                exchange.getResponseBody().write(answer);
            }
        });
        server.start();
        cluster.closing(() -> server.stop(0));
        warn("web", "Poison", "first", Instant.now());
        warn("web", "BackOff", "\"<!channel>\"", Instant.now());
        warn("web", "BackOff", "a repeat", Instant.now());
        Spawned recorder = record("--config", Files.writeString(directory.resolve("config.yaml"), """
                sinks:
                - {to: "URL/v1/logs", format: otlp, fields: {cluster: prod}}
                - {to: "URL/loki", format: loki, fields: {cluster: prod}}
                - {to: "URL/events/_bulk", format: elasticsearch}
                - to: URL/chat
                  match: [{type: warning, namespace: "test-.*"}]
                  drop: [{reason: Poi.*}]
                  throttle: 10m
                  template: {text: "{{ object.reason }} on {{involved.name}}: {{object.message}}", mrkdwn: false}
                """.replace(
                        "URL", "http://127.0.0.1:" + server.getAddress().getPort())));
        warn("web", "Last", "last", Instant.now());
        await().until(() -> bodies.size() == 4
                && bodies.values().stream().allMatch(each -> each.toString().contains("Last"))
                && indexed.size() == 3);

        assertThat(bodies.get("/chat"))
                .hasSize(2)
                .allMatch(body -> body.endsWith("\"mrkdwn\":false}"))
                .noneMatch(body -> body.contains("<!channel>") || body.contains("Poison"));
        JsonNode log =
                Json.tree(bodies.get("/v1/logs").get(0).getBytes(UTF_8)).at("/resourceLogs/0/scopeLogs/0/logRecords/0");
        assertThat(log.path("severityText").asString()).isEqualTo("WARN");
        assertThat(log.path("timeUnixNano").asString()).matches("\\d{19}");
        assertThat(Json.tree(bodies.get("/loki").get(0).getBytes(UTF_8))
                        .at("/streams/0/stream/cluster")
                        .asString())
                .isEqualTo("prod");
        recorder.awaitOutput("for good");
        assertThat(history("--set-aside").output())
                .contains("Poison", "mapper_parsing")
                .doesNotContain("BackOff");
    }

    @Test
    void watchFollowsKubectlsHabits() {
        ConfigMap map = create("web");
        create("other");
        warn("web", "BackOff", "restarting", Instant.now());
        Spawned one =
                spawn(Main.class, "watch", "cm/web", "--diff", "-n", cluster.namespace(), "--kubeconfig", kubeconfig());
        Spawned inTwoWords = spawn(
                Main.class,
                "watch",
                "cm",
                "web",
                "--until-synced",
                "-n",
                cluster.namespace(),
                "--kubeconfig",
                kubeconfig());
        Spawned several = spawn(
                Main.class,
                "watch",
                "cm,events",
                "-o",
                "wide",
                "--until-synced",
                "-n",
                cluster.namespace(),
                "--kubeconfig",
                kubeconfig());
        one.awaitOutput("SYNCED");
        label(map, "side", "out");

        one.awaitOutput("metadata.labels.side: \"in\" -> \"out\"");
        assertThat(one.out()).doesNotContain("other");
        assertThat(inTwoWords.output()).contains("web").doesNotContain("other");
        assertThat(several.output()).contains("configmap/other", "Warning BackOff: restarting");
    }

    @Test
    void aChangeNamesOnlyItsAuthorAndOneThatWasMissedSaysBetweenWhichTimes() throws Exception {
        Spawned first = record("configmaps");
        cluster.client()
                .resource(new ConfigMapBuilder(map("web", "one"))
                        .editMetadata()
                        .withLabels(Map.of())
                        .endMetadata()
                        .build())
                .fieldManager("alice")
                .serverSideApply();
        Thread.sleep(1100);
        cluster.client()
                .configMaps()
                .withName("web")
                .patch(
                        new PatchContext.Builder()
                                .withPatchType(PatchType.JSON_MERGE)
                                .withFieldManager("bob")
                                .build(),
                        "{\"data\":{\"value\":\"two\"}}");
        first.awaitOutput("UPDATED");
        first.process.destroy();
        first.exit();
        Instant deleted = Instant.now();
        cluster.client().configMaps().withName("web").delete();
        record("configmaps").awaitOutput("DELETED");

        String story = history("cm/web").output();
        assertThat(story)
                .containsSubsequence("(made by alice)", "(by bob)", "DELETED", "between ")
                // Someone may have removed a field while the recorder was down.
                .doesNotContain("last changed");
        assertThat(Instant.parse(story.replaceFirst("(?s).*between (\\S+).*", "$1")))
                .isBefore(deleted);
    }

    private void patch(String manager, String name, String subresource, String operations) {
        cluster.client()
                .apps()
                .deployments()
                .withName(name)
                .subresource(subresource)
                .patch(
                        new PatchContext.Builder()
                                .withPatchType(PatchType.JSON)
                                .withFieldManager(manager)
                                .build(),
                        operations.replace('\'', '"'));
    }

    @Test
    void nobodyIsNamedForARemovalOrForALastChangeWithoutEvidence() throws IOException {
        Spawned recorder = record("deployments");
        for (String name : List.of("removed", "edited")) {
            cluster.client()
                    .resource(Specimen.parse(Deployment.class, name, """
                    spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
                      spec: {containers: [{name: c, image: i, env: [{name: DB_URL, value: x}, {name: MODE, value: z}]}]}}}
                    """))
                    .fieldManager("helm")
                    .serverSideApply();
        }
        patch("gina", "removed", null, "[{'op': 'remove', 'path': '/spec/template/spec/containers/0/env/0'}]");
        patch("gina", "edited", null, "[{'op': 'replace', 'path': '/spec/replicas', 'value': 2}]");
        patch(
                "controller",
                "edited",
                "status",
                "[{'op': 'add', 'path': '/status/replicas', 'value': 2}, {'op': 'add', 'path': '/metadata/annotations', 'value': {'revision': '2'}}]");
        cluster.client().apps().deployments().delete();
        await().until(() -> recorder.out().split("\"type\":\"DELETED\"", -1).length == 3);

        Spawned edited = history("deploy/edited");
        String removal = "env.0 (DB_URL): removed, was ";
        assertThat(history("deploy/removed").output())
                .containsSubsequence("(made by helm)", removal, "(by an author who is not known)", "DELETED")
                .doesNotContain("(by helm)", "MODE", "last changed");
        assertThat(edited.output()).containsSubsequence("(by gina)", "(by controller)", "(last changed by gina)");

        try (SqlStore store = Stores.openForReading(directory.resolve("state").toString());
                var server = new TimelineServer(store, 0);
                var browser = new Browser(1100, 800)) {
            browser.driver.get(server.url() + "?since=0&until=" + System.currentTimeMillis() + "&lane=Deployment/"
                    + key("removed"));
            browser.awaitText("#records", removal, "not known");
            browser.driver.get(server.url() + "?search=deploy+-n+billing");
            browser.awaitText("#message", "The namespace billing was never recorded");
            browser.awaitText("#recorded", "Deployment, in " + cluster.namespace());
        }
    }
}
