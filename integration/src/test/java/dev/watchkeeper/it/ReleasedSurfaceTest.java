package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Result;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.EventBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a release offered beside its Java API, which {@code scripts/compare-api} holds. Each file in {@code released}
 * lists what one release had. Never edit one: add another for the next release.
 */
class ReleasedSurfaceTest extends ClusterTest {
    @TempDir
    Path directory;

    @Test
    void everyReleasedCommandAndFlagRemains() throws IOException {
        Set<String> present = new TreeSet<>();
        addFlags(new CommandLine(Main.class), present);
        assertReleased("flag", present);
    }

    private static void addFlags(CommandLine command, Set<String> flags) {
        String name = command.getCommandSpec().qualifiedName();
        flags.add(name);
        command.getCommandSpec()
                .options()
                .forEach(option -> Arrays.stream(option.names())
                        .forEach(flag ->
                                flags.add(name + " " + flag + (option.arity().min() > 0 ? " VALUE" : ""))));
        command.getSubcommands().values().forEach(sub -> addFlags(sub, flags));
    }

    @Test
    void everyReleasedRouteSeriesAndStatusFieldRemains() throws IOException {
        create("a");
        Manager manager = manager(options -> options.cluster(proxied().withRateLimit(1000, 1000))
                .sharding(Replica.QUICK)
                .listen("127.0.0.1", 0));
        manager.readinessCheck("always", () -> Optional.of("a finding to show"));
        manager.controller(ConfigMap.class).reconcile((map, context) -> Result.done());
        manager.start();
        await().until(() -> get(manager, "/status.json").matches("(?s).*\"depth\".*\"outcome\".*"));

        Set<String> routes = new TreeSet<>();
        for (String route : released("route")) {
            if (!get(manager, route).startsWith("404")) {
                routes.add(route);
            }
        }
        assertReleased("route", routes);
        assertReleased("series", series(get(manager, "/metrics")));
        Set<String> fields = new TreeSet<>();
        for (String route : List.of("/status.json", "/findings")) {
            addFields(
                    route + " ",
                    JsonMapper.shared().readTree(get(manager, route).substring(4)),
                    fields);
        }
        Spawned doctor = spawn(Main.class, "doctor", url(manager), "-o", "json");
        doctor.exit();
        addFields("doctor ", doctor.json().get(0), fields);
        assertReleased("diagnosis-field", fields);
    }

    @Test
    void everyReleasedFieldOfWatchRecordAndHistoryRemains() throws IOException {
        ConfigMap map = create("a");
        List<Object> where = List.of("--kubeconfig", kubeconfig(), "-n", cluster.namespace());
        Spawned watch = command(where, "watch", "cm", "-o", "jsonl");
        Spawned record = command(
                where,
                "record",
                "cm",
                "events",
                "--enrich",
                "cm",
                "--state",
                directory,
                "--sink",
                "stdout",
                "--listen",
                "127.0.0.1:0");
        watch.awaitOutput("SYNCED");
        record.awaitOutput("recording");
        admin.create(new EventBuilder()
                .withNewMetadata()
                .withName("e")
                .endMetadata()
                .withReason("Tested")
                .withMessage("m")
                .withType("Normal")
                .withCount(1)
                .withNewInvolvedObject()
                .withApiVersion("v1")
                .withKind("ConfigMap")
                .withName("a")
                .withNamespace(cluster.namespace())
                .withUid(map.getMetadata().getUid())
                .endInvolvedObject()
                .build());
        record.awaitOutput("Tested");
        admin.delete(label(map, "side", "out"));
        watch.awaitOutput("DELETED");
        record.awaitOutput("DELETED");

        Set<String> fields = new TreeSet<>();
        watch.json().forEach(line -> addFields("watch ", line, fields));
        record.json().forEach(line -> addFields("record ", line, fields));
        Spawned history = spawn(Main.class, "history", "--state", directory, "-n", cluster.namespace(), "-o", "jsonl");
        history.output();
        history.json().forEach(line -> addFields("history ", line, fields));
        assertReleased("output-field", fields);
        try (InputStream metrics = URI.create(record.err().replaceFirst("(?s).*listening on (\\S+).*", "$1/metrics"))
                .toURL()
                .openStream()) {
            assertReleased(
                    "recorder-series",
                    series(new String(metrics.readAllBytes(), UTF_8)).stream()
                            .filter(name -> name.contains("recorder"))
                            .collect(Collectors.toCollection(TreeSet::new)));
        }
    }

    private Spawned command(List<Object> common, Object... words) {
        return spawn(
                Main.class, Stream.concat(Arrays.stream(words), common.stream()).toArray());
    }

    /** Each series as its name and the names of its labels. */
    private static Set<String> series(String scrape) {
        return scrape.lines()
                .filter(line -> line.matches("[a-z].*"))
                .map(line -> line.replaceAll("=\"[^\"]*\"", "").replaceFirst(" .*", ""))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private static void addFields(String path, JsonNode node, Set<String> fields) {
        if (node.isArray()) {
            node.forEach(element -> addFields(path + "[]", element, fields));
        } else if (node.isObject() && !path.endsWith(".object")) {
            node.forEachEntry((name, value) -> {
                fields.add(path + "." + name);
                addFields(path + "." + name, value, fields);
            });
        }
    }

    private static void assertReleased(String sort, Set<String> present) throws IOException {
        assertThat(present).containsAll(released(sort));
    }

    private static List<String> released(String sort) throws IOException {
        List<String> lines = new ArrayList<>();
        try (Stream<Path> releases = Files.list(Path.of("src/test/resources/released"))) {
            for (Path release : releases.toList()) {
                Files.readAllLines(release).stream()
                        .filter(line -> line.startsWith(sort + " "))
                        .forEach(line -> lines.add(line.substring(sort.length() + 1)));
            }
        }
        assertThat(lines).isNotEmpty();
        return lines;
    }
}
