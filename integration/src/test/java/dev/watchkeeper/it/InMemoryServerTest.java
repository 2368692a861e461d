package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.memory.internal.MemoryKinds;
import dev.watchkeeper.memory.internal.MemoryServer;
import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

/** The same seeded calls go to the server in memory and to the real one, which must answer alike. */
class InMemoryServerTest extends ClusterTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();
    private static final String POD = "containers: [{name: a, image: i}]";

    /** {@code base} is what a valid object needs. Each of the {@code parts} can be written on top of it. */
    private record Subject(
            MemoryKinds.Served kind,
            String base,
            String compared,
            List<String> parts,
            List<String> statuses,
            List<String> selectors) {
        @Override
        public String toString() {
            return kind.kind();
        }
    }

    static Stream<Subject> subjects() {
        return Stream.of(
                new Subject(
                        new MemoryKinds.Served("v1", "ConfigMap", "configmaps", true, false),
                        "{}",
                        "/data/.*",
                        List.of("data: {a: x}", "data: {a: z, b: ''}", "data: {c: x}"),
                        List.of("a: 1"),
                        List.of("data.a=x")),
                new Subject(
                        new MemoryKinds.Served("v1", "Secret", "secrets", true, false),
                        "{}",
                        "/(data|stringData)/.*",
                        List.of("data: {a: eA==}", "data: {b: eQ==}"),
                        List.of("a: 1"),
                        List.of("type=Opaque", "type!=Opaque", "immutable=true")),
                new Subject(
                        new MemoryKinds.Served("v1", "Service", "services", true, true),
                        "spec: {ports: [{name: web, port: 80}]}",
                        "/spec/(selector/.*|ports/\\d/(name|port)|publishNotReadyAddresses)",
                        List.of(
                                "spec: {selector: {a: x}}",
                                "spec: {selector: {b: x}}",
                                "spec: {publishNotReadyAddresses: false}",
                                "spec: {publishNotReadyAddresses: true}",
                                "spec: {ports: [{name: tls, port: 443}, {name: web, port: 80}]}"),
                        List.of("loadBalancer: {}"),
                        List.of("spec.type=ClusterIP", "spec.selector.a=x")),
                new Subject(
                        new MemoryKinds.Served("apps/v1", "Deployment", "deployments", true, true),
                        "spec: {replicas: 1, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {"
                                + POD + "}}}",
                        "/status/.*|/spec/(replicas|paused|minReadySeconds|template/spec/(nodeSelector/.*|containers/\\d/(name|image|args/.*|env/.*|resources/.*)))",
                        Stream.concat(
                                        Stream.of(
                                                "spec: {paused: false, minReadySeconds: 0}",
                                                "spec: {paused: true, minReadySeconds: 3}",
                                                "spec: {replicas: 0}"),
                                        Stream.of(
                                                        "nodeSelector: {a: x}",
                                                        "nodeSelector: {b: x}",
                                                        "containers: [{name: b, image: j, args: []}, {name: a, image: i}]",
                                                        "containers: [{name: a, image: k, args: [x], env: [{name: A, value: ''}, {name: B, value: x}]}]",
                                                        "containers: [{name: a, image: i, env: [{name: C, value: x}, {name: A, value: z}]}]",
                                                        "containers: [{name: a, image: i, resources: {requests: {cpu: '0.5', memory: 1024Mi}}}]",
                                                        "containers: [{name: a, image: i, resources: {requests: {cpu: 2000m, memory: 1.5Gi}}}]")
                                                .map(pod -> "spec: {template: {spec: {" + pod + "}}}"))
                                .toList(),
                        List.of(
                                "replicas: 2, readyReplicas: 0",
                                "replicas: 2, readyReplicas: 1",
                                "conditions: [{type: A, status: 'True'}]",
                                "conditions: [{type: B, status: 'False'}]"),
                        List.of("spec.replicas=1")),
                new Subject(
                        new MemoryKinds.Served("v1", "Pod", "pods", true, true),
                        "spec: {nodeName: node, " + POD + "}",
                        "/spec/containers/0/image",
                        List.of("spec: {containers: [{name: a, image: j}]}"),
                        List.of("phase: Running"),
                        List.of(
                                "spec.nodeName=node",
                                "status.phase=Pending",
                                "spec.hostNetwork=false",
                                "spec.priority=0")),
                new Subject(
                        new MemoryKinds.Served("test.watchkeeper.dev/v1", "Widget", "widgets", true, true),
                        "spec: {size: 1}",
                        "/(spec|status)/.*",
                        List.of(
                                "spec: {size: 0, on1: false}",
                                "spec: {inner: {a: x}}",
                                "spec: {text: ''}",
                                "spec: {conditions: [{type: A}, {type: A, v: 1}]}",
                                "spec: {conditions: [{type: B}], env: [{name: A}]}"),
                        List.of("a: 0", "a: 1, b: [x]", "c: {d: x}"),
                        List.of("spec.size=1")));
    }

    @ParameterizedTest
    @MethodSource("subjects")
    void answersAsTheRealOneDoes(Subject subject) {
        try (var threads = new ThreadScheduler();
                var real = new HttpTransport(Cluster.of(cluster.config()), threads);
                var memory = new MemoryServer(
                        MemoryKinds.of(List.of(subject.kind)),
                        Clock.SYSTEM,
                        new SplittableRandom(0),
                        new MemoryServer.Listener() {})) {
            for (int seed = 0; seed < Integer.getInteger("sequences", 12); seed++) {
                var random = new SplittableRandom(seed);
                List<String> calls = new ArrayList<>();
                for (int i = 0; i < 15; i++) {
                    Request request = call(subject, "o" + seed, random);
                    calls.add(request.method() + " " + request.path()
                            + (request.body() == null
                                    ? ""
                                    : " " + request.body().contentType() + " "
                                            + new String(request.body().bytes(), UTF_8)));
                    assertThat(answer(memory, subject, request))
                            .as("seed %d:%n%s%n", seed, String.join("\n", calls))
                            .isEqualTo(answer(real, subject, request));
                }
            }
        }
    }

    private Request call(Subject subject, String name, SplittableRandom random) {
        Function<List<String>, String> any = all -> all.get(random.nextInt(all.size()));
        String collection = (subject.kind.apiVersion().equals("v1") ? "/api/" : "/apis/") + subject.kind.apiVersion()
                + "/namespaces/" + cluster.namespace() + "/" + subject.kind.plural();
        String path = collection + "/" + name;
        String named = "{apiVersion: %s, kind: %s, metadata: {name: %s}}"
                .formatted(subject.kind.apiVersion(), subject.kind.kind(), name);
        String part = any.apply(
                random.nextInt(3) > 0
                        ? subject.parts
                        : List.of(
                                "metadata: {labels: {l: x}}",
                                "metadata: {annotations: {m: x}}",
                                "metadata: {finalizers: [example.com/a]}",
                                "metadata: {finalizers: [example.com/b]}"));
        JsonNode whole = JsonPatches.merged(JsonPatches.merged(tree(named), tree(subject.base)), tree(part));
        String status = "status: {" + any.apply(subject.statuses) + "}";
        boolean heads = random.nextBoolean();
        Request request = switch (random.nextInt(15)) {
            case 0, 1 -> Request.write("POST", collection, Request.JSON, whole);
            case 2, 3, 4 ->
                Request.write("PATCH", path, Request.APPLY_PATCH, whole).with("force", true);
            case 14 ->
                Request.write(
                                "PATCH",
                                path + (heads ? "" : "/status"),
                                Request.APPLY_PATCH,
                                JsonPatches.merged(
                                        heads ? whole : JsonPatches.merged(tree(named), tree(status)),
                                        tree("metadata: {uid: other}")))
                        .with("force", true);
            case 5 -> Request.write("PATCH", path, Request.MERGE_PATCH, tree(part));
            case 6 -> Request.write("PATCH", path, "application/strategic-merge-patch+json", tree(part));
            case 7 ->
                Request.write(
                        "PATCH",
                        path,
                        Request.MERGE_PATCH,
                        tree(any.apply(List.of(
                                "metadata: {finalizers: null}",
                                "metadata: {labels: {l: null}}",
                                "metadata: {resourceVersion: '1'}",
                                "metadata: {uid: other}"))));
            case 8 ->
                Request.write(
                        "PATCH",
                        path,
                        "application/json-patch+json",
                        tree("x: [{op: %s, path: /metadata/labels/%s, value: x}]"
                                        .formatted(
                                                any.apply(List.of("add", "replace", "remove", "test")),
                                                any.apply(List.of("l", "k"))))
                                .path("x"));
            case 9 ->
                Request.write(
                                "PATCH",
                                path + "/status",
                                Request.APPLY_PATCH,
                                JsonPatches.merged(tree(named), tree(status)))
                        .with("force", true);
            case 10 ->
                Request.write(
                        "DELETE",
                        path,
                        Request.JSON,
                        tree(any.apply(List.of("{}", "gracePeriodSeconds: 0", "preconditions: {uid: other}"))));
            case 11 ->
                heads && !subject.kind.kind().equals("Widget")
                        ? Request.write("PATCH", path + "/scale", Request.MERGE_PATCH, tree("spec: {replicas: 2}"))
                        : Request.write("PATCH", path + "/status", Request.MERGE_PATCH, tree(status));
            case 12 ->
                Request.get(collection)
                        .with("fieldSelector", "metadata.name=" + name + "," + any.apply(subject.selectors));
            default -> Request.get(path);
        };
        return request.method().matches("GET|DELETE")
                ? request
                : request.with("fieldManager", any.apply(List.of("one", "one", "two")));
    }

    private static JsonNode tree(String yaml) {
        return Json.treeOf(YAML.unmarshal("---\n" + yaml, Map.class));
    }

    /** Without what the real server fills in. */
    private static String answer(Transport server, Subject subject, Request request) {
        try {
            return new RestClient(server, RequestObserver.NONE, Clock.SYSTEM).call(request, (code, body) -> {
                JsonNode answer = Json.tree(body);
                Map<String, String> fields = new TreeMap<>();
                flatten("", answer, fields);
                fields.keySet()
                        .removeIf(
                                path -> request.method().equals("DELETE")
                                        || !path.matches(
                                                subject.compared
                                                        + "|/kind|/items/\\d/metadata/name|/metadata/(generation|deletionGracePeriodSeconds|(labels|annotations|finalizers)/.*)"));
                return code + " " + fields;
            });
        } catch (ApiException e) {
            return e.code() + " " + e.reason();
        }
    }

    private static void flatten(String path, JsonNode node, Map<String, String> fields) {
        node.forEachEntry((name, value) -> flatten(path + "/" + name, value, fields));
        IntStream.range(0, node.isArray() ? node.size() : 0).forEach(i -> flatten(path + "/" + i, node.get(i), fields));
        if (node.isValueNode() && !node.isNull()) {
            fields.put(path, node.asString(""));
        }
    }
}
