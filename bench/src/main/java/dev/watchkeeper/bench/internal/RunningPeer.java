package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.probe.internal.OperatorProbe;
import dev.watchkeeper.probe.internal.Probe;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.BufferedReader;
import java.io.IOException;
import tools.jackson.databind.JsonNode;

/** A process in one of {@link OperatorProbe}'s open-ended scenarios. It ends with this JVM, as its input then does. */
final class RunningPeer implements AutoCloseable {
    private final String client;
    private final Process process;
    private final BufferedReader answers;

    RunningPeer(String client, Process process) {
        this.client = client;
        this.process = process;
        this.answers = process.inputReader(UTF_8);
    }

    /** How many {@code owners} it has reconciled, and its {@code reconciles}. Waits while it is starting. */
    JsonNode progress() throws IOException {
        process.getOutputStream().write('\n');
        process.getOutputStream().flush();
        String answer = answers.readLine();
        if (answer == null) {
            throw new IOException(client + " has ended; see bench/target/peers.log");
        }
        return Json.tree(answer.getBytes(UTF_8));
    }

    double cpuSeconds() {
        return Probe.cpuSeconds(process.toHandle());
    }

    double peakRssMegabytes() throws IOException {
        return Probe.peakRssMegabytes(process.toHandle());
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
