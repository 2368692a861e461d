package dev.watchkeeper.cli.explore.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.internal.run.SampleSecrets;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Surroundings;
import dev.watchkeeper.testkit.internal.search.Explorer;
import dev.watchkeeper.testkit.internal.search.Replay;
import dev.watchkeeper.testkit.internal.search.Report;
import dev.watchkeeper.testkit.internal.search.Scenario;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The JVM in the {@link Sandbox}. It reads a {@link Job}, and stops early once its standard input ends. */
public final class Exploring {
    private static final KubernetesSerialization MODELS = new KubernetesSerialization();

    private final Job job;
    private final List<ObjectNode> crds;
    private final List<ObjectNode> samples;

    private Exploring(Job job) {
        this.job = job;
        crds = objectsIn(job.crds());
        samples = objectsIn(job.samples());
    }

    private static List<ObjectNode> objectsIn(String array) {
        return Json.tree(array.getBytes(UTF_8))
                .valueStream()
                .map(ObjectNode.class::cast)
                .toList();
    }

    public static void main(String[] args) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var exploring = new Exploring(MODELS.unmarshal(input.readLine(), Job.class));
        Thread search = Thread.currentThread();
        var ended = new CompletableFuture<Integer>();
        var lifeline = new Thread(() -> {
            try {
                input.transferTo(Writer.nullWriter());
            } catch (IOException broken) {
                // That ends it too.
            }
            search.interrupt();
        });
        lifeline.setDaemon(true);
        lifeline.start();
        Runtime.getRuntime()
                .addShutdownHook(new Thread(() ->
                        Deadline.after(Clock.SYSTEM, Duration.ofSeconds(30)).await(ended)));
        try {
            ended.complete(exploring.run());
        } catch (IOException | RuntimeException | AssertionError e) {
            LoggerFactory.getLogger(Exploring.class).debug("The exploration failed", e);
            Throwable cause = e.getCause() instanceof ProcessSubject.NotStarted notStarted ? notStarted : e;
            new SampleSecrets(exploring.samples)
                    .masked("watchkeeper: " + requireNonNullElse(cause.getMessage(), cause.toString()))
                    .lines()
                    .forEach(line -> System.err.println(Text.line(line, 2000)));
            ended.complete(
                    e instanceof IllegalArgumentException ? 2 : e instanceof AssertionError && cause.equals(e) ? 4 : 1);
        }
        System.exit(ended.join());
    }

    private int run() throws IOException {
        // The operator's webhooks have no Service that the server could call.
        ControlPlane.Builder builder = ControlPlane.builder()
                .progress(System.err::println)
                .withoutControllerManager()
                .apiServerFlags("--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook");
        crds.forEach(crd -> {
            crd.withObject("/spec").remove("conversion");
            builder.crd(MODELS.unmarshal(Json.text(crd), CustomResourceDefinition.class));
        });
        List<ObjectNode> custom = samples.stream()
                .filter(sample ->
                        crds.stream().anyMatch(crd -> crd.at("/spec/names/kind").equals(sample.path("kind"))))
                .toList();
        if (custom.isEmpty()) {
            throw new IllegalArgumentException("no sample is of a kind that the CRDs define: "
                    + Text.shorten(
                            crds.stream()
                                    .map(crd -> crd.at("/spec/names/kind").asString())
                                    .collect(Collectors.joining(", ")),
                            300));
        }
        Set<String> namespaces = custom.stream()
                .map(Exploring::namespaceOf)
                .filter(name -> !name.isEmpty())
                .collect(Collectors.toSet());
        if (namespaces.size() > 1) {
            throw new IllegalArgumentException(
                    "the custom resources among the samples must share a namespace, and have "
                            + new TreeSet<>(namespaces));
        }
        String namespace = namespaces.stream().findFirst().orElse("default");
        try (ControlPlane plane = builder.start();
                var subject = new ProcessSubject(
                        plane,
                        job.command(),
                        namespace,
                        custom.stream()
                                .map(sample -> sample.path("kind").asString())
                                .collect(Collectors.toCollection(TreeSet::new)),
                        job.log().isEmpty() ? null : Path.of(job.log()))) {
            furnish(plane);
            var setup = new Setup(plane, subject);
            setup.ignored.addAll(job.ignored());
            samples.stream()
                    .filter(sample -> !isNamespace(sample))
                    .forEach(sample ->
                            setup.addSample(sample, namespaceOf(sample).equals(namespace) ? "" : namespaceOf(sample)));
            Report report = job.replay().isEmpty()
                    ? Explorer.run(setup, job.goals())
                    : Replay.run(setup, List.of(ReplayCode.read(job.replay(), setup.samples)), false);
            print(report, scenario -> replayCommand(ReplayCode.of(scenario, setup.samples)));
            return switch (report.verdict()) {
                case PASSED -> 0;
                case FAILED -> 3;
                case INCONCLUSIVE -> 4;
            };
        }
    }

    private static String namespaceOf(ObjectNode sample) {
        return sample.at(isNamespace(sample) ? "/metadata/name" : "/metadata/namespace")
                .asString("");
    }

    private static boolean isNamespace(ObjectNode sample) {
        return sample.path("kind").asString().equals("Namespace");
    }

    /** What operators expect of any cluster. */
    private void furnish(ControlPlane plane) {
        ObjectNode storageClass = Surroundings.storageClass(Surroundings.STORAGE_CLASS);
        storageClass.withObject("/metadata/annotations").put("storageclass.kubernetes.io/is-default-class", "true");
        Stream<String> nodes = IntStream.rangeClosed(1, 3).mapToObj("""
                {"apiVersion": "v1", "kind": "Node",
                 "metadata": {"name": "node-%1$d", "labels": {"kubernetes.io/hostname": "node-%1$d", "topology.kubernetes.io/zone": "zone-%1$d"}},
                 "status": {"conditions": [{"type": "Ready", "status": "True"}], "addresses": [{"type": "InternalIP", "address": "192.0.2.10%1$d"}]}}
                """::formatted);
        Stream<String> namespaces = samples.stream()
                .map(Exploring::namespaceOf)
                .filter(name -> !name.matches("|default|kube-(system|public|node-lease)"))
                .distinct()
                .map(name -> Json.text(Json.treeOf(
                        Map.of("apiVersion", "v1", "kind", "Namespace", "metadata", Map.of("name", name)))));
        Stream.of(Stream.of(Json.text(storageClass)), nodes, namespaces)
                .flatMap(each -> each)
                .forEach(object -> plane.client().resource(object).create());
    }

    private String replayCommand(String code) {
        return Stream.of(
                        List.of("watchkeeper", "explore"),
                        job.options(),
                        List.of("--replay", code, "--"),
                        job.command())
                .flatMap(List::stream)
                .map(word -> word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }

    private void print(Report report, Function<Scenario, String> replay) throws IOException {
        var out = new Output();
        if (!job.json()) {
            for (String line : report.text(replay).lines().toList()) {
                out.line(Text.line(line, Integer.MAX_VALUE));
            }
            return;
        }
        ObjectNode tree = Json.object()
                .put("verdict", report.verdict().name().toLowerCase(Locale.ROOT))
                .put("summary", report.summary())
                .put("seed", job.seed());
        ArrayNode failures = tree.putArray("failures");
        report.failures()
                .forEach(failure -> failures.addObject()
                        .put("headline", failure.headline())
                        .set(
                                "steps",
                                Json.treeOf(failure.scenario().steps().stream()
                                        .map(Step::title)
                                        .toList()))
                        .put("evidence", failure.evidence())
                        .put("likelyCause", failure.likelyCause())
                        .put("replay", replay.apply(failure.scenario())));
        Exploration.Coverage coverage = report.coverage();
        tree.set("left", Json.treeOf(report.left()))
                .set("fields", Json.treeOf(coverage.fields()))
                .put("faults", coverage.faults())
                .put("runs", coverage.runs())
                .set("gaps", Json.treeOf(coverage.gaps()));
        out.line(Json.bytes(tree));
    }
}
