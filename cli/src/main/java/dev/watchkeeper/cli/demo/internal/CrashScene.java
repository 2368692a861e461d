package dev.watchkeeper.cli.demo.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.BufferedReader;
import java.time.Duration;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** The missed delete, which is not missed. */
record CrashScene(Stage stage) {
    void play() throws Exception {
        stage.heading("The delete that happens while the watcher is dead");
        Pod pod = stage.client.create(stage.pod("doomed", Map.of()));
        String[] watch = {
            "watch", "pods", "--state", stage.scratch.resolve("state").toString(), "-o", "jsonl"
        };
        stage.say(
                "Start `watchkeeper watch pods --state DIR`, and kill -9 it a second after it has seen the Pod doomed.");
        hear(stage.spawn(watch), "it printed ADDED doomed", "ADDED", Duration.ofSeconds(1));
        stage.say("Delete the Pod, and start the watcher again.");
        stage.client.delete(pod);
        hear(stage.spawn(watch), "it printed DELETED doomed, with its last state", "DELETED", Duration.ZERO);
    }

    private void hear(Process watcher, String outcome, String type, Duration linger) throws Exception {
        var killer = new Thread(watcher::destroyForcibly);
        Runtime.getRuntime().addShutdownHook(killer);
        try (BufferedReader lines = watcher.inputReader(UTF_8)) {
            stage.expect(outcome, () -> {
                JsonNode line = lines.ready() ? Json.tree(lines.readLine().getBytes(UTF_8)) : Json.object();
                return line.path("type").asString("").equals(type)
                        && line.at("/object/metadata/name").asString("").equals("doomed");
            });
            Thread.sleep(linger.toMillis());
        } finally {
            watcher.destroyForcibly().waitFor();
            Runtime.getRuntime().removeShutdownHook(killer);
        }
    }
}
