package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/**
 * {@code record} under SIGKILL while numbered Events are written: each must be in the journal once, and in each sink in
 * order.
 */
record RecorderSoak(TestCluster cluster, Path scratch, Random random, List<Receiver> receivers) {
    String run(int kills) throws IOException, InterruptedException {
        Client client = cluster.manager().client();
        Path file = scratch.resolve("sink.jsonl");
        Queue<JsonNode> posted = new ConcurrentLinkedQueue<>();
        HttpServer webhook = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        webhook.createContext("/", exchange -> {
            try (exchange) {
                new String(exchange.getRequestBody().readAllBytes(), UTF_8)
                        .lines()
                        .forEach(line -> posted.add(Json.tree(line.getBytes(UTF_8))));
                exchange.sendResponseHeaders(204, -1);
            }
        });
        webhook.start();
        cluster.closing(() -> webhook.stop(0));
        var written = new AtomicInteger();
        var killer = new Killer(
                cluster,
                scratch.resolve("out.jsonl"),
                random,
                List.of(
                        "record",
                        "--config",
                        ReceiverTrial.config(scratch, receivers),
                        "--state",
                        scratch.resolve("state").toString(),
                        "--sink",
                        "stdout",
                        "--sink",
                        "file:" + file,
                        "--sink",
                        "http://127.0.0.1:" + webhook.getAddress().getPort()));
        killer.kill(
                kills, true, () -> client.create(RecorderBench.event(cluster.namespace(), written.getAndIncrement())));
        Process last = killer.start();
        try {
            for (int waited = 0;
                    names(posted).size() < written.get()
                            || !endsWith(file, posted)
                            || !endsWith(killer.output(), posted);
                    waited++) {
                Soaks.check(
                        waited < 300,
                        () -> "a sink lacks Events: the webhook has "
                                + names(posted).size() + " of " + written);
                Thread.sleep(200);
            }
            for (Receiver receiver : receivers) {
                ReceiverTrial.await(receiver, names(posted), "the kills");
            }
        } finally {
            last.destroyForcibly().waitFor();
        }
        List<JsonNode> journal = new ArrayList<>();
        try (SqlStore store = Stores.openForReading(scratch.resolve("state").toString())) {
            new History(store, new History.Query("", "", "", Set.of(), null, null))
                    .read(entry -> journal.add(Json.tree(entry.json())));
        }
        long events = journal.stream().filter(record -> record.has("name")).count();
        Soaks.check(
                events == written.get() && names(journal).size() == events,
                () -> written + " Events were written, and the journal has " + events);
        for (Collection<JsonNode> sink : List.of(posted, Killer.lines(file), Killer.lines(killer.output()))) {
            Soaks.check(sink.stream().distinct().toList().equals(journal), () -> "a sink differs from the journal");
        }
        return kills + " kills, " + written + " Events, each in the journal once, in three sinks in order, and in "
                + receivers + "; " + (journal.size() - events) + " gaps";
    }

    private static Set<String> names(Collection<JsonNode> records) {
        return records.stream()
                .filter(record -> record.has("name"))
                .map(record -> record.get("name").asString())
                .collect(Collectors.toSet());
    }

    private static boolean endsWith(Path sink, Collection<JsonNode> reference) throws IOException {
        String text = Files.readString(sink);
        return text.endsWith("\n")
                && text.contains("{\"id\":"
                        + reference.stream()
                                .mapToLong(record -> record.get("id").asLong())
                                .max()
                                .orElse(0) + ",");
    }
}
