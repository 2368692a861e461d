package dev.watchkeeper.bench.internal;

import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;

/**
 * The recorder against real receivers, which are killed and filled, and then with its own state restored from a backup.
 */
final class ReceiverTrial {
    private final TestCluster cluster;
    private final Path scratch;
    private final List<Receiver> receivers;
    private final Set<String> written = new HashSet<>();
    private final Killer recorder;

    ReceiverTrial(TestCluster cluster, Path scratch, List<Receiver> receivers) throws IOException {
        this.cluster = cluster;
        this.scratch = scratch;
        this.receivers = receivers;
        recorder = new Killer(
                cluster,
                scratch.resolve("out.jsonl"),
                new Random(0),
                List.of(
                        "record",
                        "configmaps",
                        "--state",
                        scratch.resolve("state").toString(),
                        "--config",
                        config(scratch, receivers)));
    }

    static String config(Path scratch, List<Receiver> receivers) throws IOException {
        return Files.writeString(
                        scratch.resolve("sinks.yaml"),
                        "sinks: " + receivers.stream().map(Receiver::sink).toList())
                .toString();
    }

    String run(int each) throws IOException, InterruptedException {
        create("2026-01-31");
        Process running = recorder.start();
        try {
            awaitAll("a first name that looks like a date");
            receivers.forEach(Receiver::close);
            write("killed", each);
            for (Receiver receiver : receivers) {
                receiver.start();
            }
            awaitAll("a kill");

            for (Receiver receiver : receivers) {
                receiver.fill(true);
            }
            write("full", each);
            Thread.sleep(15_000);
            for (Receiver receiver : receivers) {
                Soaks.check(!names(receiver).containsAll(written), () -> receiver + " was not full");
                receiver.fill(false);
            }
            awaitAll("a full disk");

            running.destroyForcibly().waitFor();
            FileUtils.copyDirectory(
                    scratch.resolve("state").toFile(), scratch.resolve("backup").toFile());
            running = recorder.start();
            write("after-backup", each);
            awaitAll("a restart");
            running.destroyForcibly().waitFor();
            FileUtils.deleteDirectory(scratch.resolve("state").toFile());
            Files.move(scratch.resolve("backup"), scratch.resolve("state"));
            cluster.client().configMaps().delete();
            cluster.controlPlane().compactEtcd();
            running = recorder.start();
            write("restored", each);
            awaitAll("a restore");
        } finally {
            running.destroyForcibly().waitFor();
        }
        return written.size() + " objects reached " + receivers + " through a kill, a full disk and a restore";
    }

    private void write(String prefix, int count) {
        IntStream.range(0, count).forEach(i -> create(prefix + "-" + i));
    }

    private void create(String name) {
        cluster.client()
                .resource(new ConfigMapBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .endMetadata()
                        .build())
                .create();
        written.add(name);
    }

    /** After repeats have been dropped by their keys, as a reader would. */
    static Set<String> names(Receiver receiver) throws IOException, InterruptedException {
        Set<String> keys = new HashSet<>();
        return receiver.records().stream()
                .filter(record -> keys.add(record.path("key").asString()))
                .map(record -> record.path("name").asString(""))
                .collect(Collectors.toSet());
    }

    private void awaitAll(String trouble) throws IOException, InterruptedException {
        for (Receiver receiver : receivers) {
            await(receiver, written, trouble);
        }
    }

    static void await(Receiver receiver, Set<String> wanted, String trouble) throws IOException, InterruptedException {
        for (int waited = 0; !names(receiver).containsAll(wanted); waited++) {
            Soaks.check(waited < 120, () -> receiver + " lacks records after " + trouble);
            Thread.sleep(500);
        }
    }
}
