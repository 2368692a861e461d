package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;

/** The recorder's throughput from a replayed stream of Events, and a query over the million records that it leaves. */
public final class RecorderBench {
    private static final int RECORDS = 1_000_000;
    private static final int EVENTS = 20_000;

    private RecorderBench() {}

    static void run(Report report, Path scratch) throws Exception {
        Path state = scratch.resolve("journal");
        Path sink = scratch.resolve("records.jsonl");
        try (var replay = new Replay(Kind.of(Event.class), number -> event("bench", number), EVENTS, RECORDS)) {
            Path kubeconfig = Files.writeString(
                    scratch.resolve("replay.yaml"),
                    "{current-context: r, contexts: [{name: r, context: {cluster: r}}], clusters: [{name: r, cluster: {server: '"
                            + replay.url() + "'}}]}");
            long start = System.nanoTime();
            Process recorder = Jvm.of(
                            List.of("-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
                            Jvm.CLI,
                            "record",
                            "-A",
                            "--kubeconfig",
                            kubeconfig,
                            "--state",
                            state,
                            "--sink",
                            "file:" + sink,
                            "--retention-size",
                            "10G")
                    .start();
            try {
                while (lastId(sink) < RECORDS && recorder.isAlive()) {
                    Thread.sleep(100);
                }
                report.run(
                        "recorder",
                        Json.object().put("recordsPerSecond", lastId(sink) / ((System.nanoTime() - start) / 1e9)));
                for (int round = 0; round < 3; round++) {
                    report.run("history", Jvm.probe(List.of(), RecorderBench.class, state));
                }
            } finally {
                recorder.destroyForcibly().waitFor();
            }
        }
        TimelineBench.run(report, scratch);
        report.atLeast(
                "Records a second into the journal and a file, in a 128 MB heap",
                report.median("recorder", "recordsPerSecond"),
                10_000);
        report.atMost(
                "Milliseconds for one object's history out of a million records",
                report.median("history", "millis"),
                100);
    }

    static Event event(String namespace, int number) {
        String time = Instant.parse("2025-01-01T00:00:00Z").plusSeconds(number).toString();
        return new EventBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName("event-" + number)
                .withCreationTimestamp(time)
                .endMetadata()
                .withNewInvolvedObject()
                .withApiVersion("v1")
                .withKind("Pod")
                .withNamespace(namespace)
                .withName("pod-" + number)
                .withUid(UUID.randomUUID().toString())
                .withFieldPath("spec.containers{app}")
                .endInvolvedObject()
                .withType("Warning")
                .withReason("BackOff")
                .withMessage("Back-off restarting failed container app in pod pod-" + number)
                .withNewSource("kubelet", "node-" + number % 200)
                .withCount(1)
                .withFirstTimestamp(time)
                .withLastTimestamp(time)
                .build();
    }

    private static long lastId(Path sink) {
        try (var file = new RandomAccessFile(sink.toFile(), "r")) {
            byte[] tail = new byte[(int) Math.min(file.length(), 8192)];
            file.seek(file.length() - tail.length);
            file.readFully(tail);
            return Pattern.compile("\\{\"id\":(\\d+),")
                    .matcher(new String(tail, UTF_8))
                    .results()
                    .mapToLong(id -> Long.parseLong(id.group(1)))
                    .max()
                    .orElse(0);
        } catch (IOException rotatingOrNotYetThere) {
            return 0;
        }
    }

    /** The first query of a fresh process, timed from when the store is open. */
    public static void main(String[] args) throws IOException {
        try (SqlStore store = Stores.openForReading(args[0])) {
            List<Entry> found = new ArrayList<>();
            long start = System.nanoTime();
            new History(store, new History.Query("pod", "pod-1234", "", Set.of(), null, null)).read(found::add);
            double millis = (System.nanoTime() - start) / 1e6;
            if (found.size() != RECORDS / EVENTS) {
                throw new IllegalStateException("found " + found.size() + " records");
            }
            System.out.println(Json.object().put("millis", millis));
        }
    }
}
