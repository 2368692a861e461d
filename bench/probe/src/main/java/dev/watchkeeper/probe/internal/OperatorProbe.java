package dev.watchkeeper.probe.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The scenarios in which a fresh process works as an operator does. The arguments are {@code SCENARIO KUBECONFIG} and:
 *
 * <ul>
 *   <li>{@code job}: keep each ZService's {@link Children} and status
 *   <li>{@code idle COUNT}: watch that many custom kinds
 *   <li>{@code fresh COUNT}: reconcile Pods until that many {@code sent} labels are seen, then print the figures as
 *       JSON
 * </ul>
 *
 * The first two answer each line of their input with their progress, and end when their input does.
 */
public abstract class OperatorProbe {
    public static final String IDLE_GROUP = "idle.example.com";

    protected static final int WORKERS = Probe.WORKERS;

    /** Starts the operator, which calls {@code reconciled} with an owner's name at the end of each reconcile. */
    protected abstract void operate(Path kubeconfig, Consumer<String> reconciled) throws Exception;

    /** Returns when these kinds of {@link #IDLE_GROUP} are cached. */
    protected abstract void watch(Path kubeconfig, List<String> kinds) throws Exception;

    /** Starts a controller that hands each Pod's labels to {@code reconciled}. */
    protected abstract void controlPods(Path kubeconfig, Consumer<Map<String, String>> reconciled) throws Exception;

    public static boolean hasScenario(String name) {
        return List.of("job", "idle", "fresh").contains(name);
    }

    public static List<String> idleKinds(int count) {
        return IntStream.range(0, count).mapToObj(i -> "Idle" + i + "Thing").toList();
    }

    public final void run(String[] args) throws Exception {
        Path kubeconfig = Path.of(args[1]);
        Set<String> owners = ConcurrentHashMap.newKeySet();
        var reconciles = new AtomicLong();
        switch (args[0]) {
            case "job" -> {
                operate(kubeconfig, name -> {
                    owners.add(name);
                    reconciles.incrementAndGet();
                });
                answer(owners, reconciles);
            }
            case "idle" -> {
                watch(kubeconfig, idleKinds(Integer.parseInt(args[2])));
                answer(owners, reconciles);
            }
            default -> fresh(kubeconfig, Integer.parseInt(args[2]));
        }
        Runtime.getRuntime().halt(0);
    }

    private static void answer(Set<String> owners, AtomicLong reconciles) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        while (input.readLine() != null) {
            System.out.println("{\"owners\":" + owners.size() + ",\"reconciles\":" + reconciles.get() + "}");
        }
    }

    private void fresh(Path kubeconfig, int events) throws Exception {
        Set<String> seen = ConcurrentHashMap.newKeySet();
        var micros = new ConcurrentLinkedQueue<Long>();
        var remaining = new CountDownLatch(events);
        controlPods(kubeconfig, labels -> {
            String sent = labels.get("sent");
            if (sent != null && seen.add(sent)) {
                micros.add(ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) - Long.parseLong(sent));
                remaining.countDown();
            }
        });
        remaining.await();
        double cpu = Probe.cpuSeconds();
        System.out.println("{\"cpuSeconds\":" + cpu + ",\"peakRssMegabytes\":"
                + Probe.peakRssMegabytes(ProcessHandle.current()) + ",\"latencyMicros\":"
                + micros.stream().limit(events).toList() + "}");
    }
}
