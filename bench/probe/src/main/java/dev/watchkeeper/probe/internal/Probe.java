package dev.watchkeeper.probe.internal;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntSupplier;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One scenario in a fresh process, which prints its figures as JSON. The arguments are {@code SCENARIO KUBECONFIG} and:
 *
 * <ul>
 *   <li>{@code sync RESOURCE SELECTOR KEEP_MANAGED_FIELDS}: fill a cache; with {@code SELECT} set to 10 apps, also copy
 *       and select
 *   <li>{@code events}: count Pod events
 *   <li>{@code latency}, {@code newcomer}: reconcile ConfigMaps, and note how long ago those with a {@code sent} label
 *       were sent
 *   <li>{@code noop}, {@code child}: reconcile ZServices again and again, the latter keeping a ConfigMap and a status
 * </ul>
 *
 * Controllers have four workers, and no client has a rate limit.
 */
public abstract class Probe {
    /** Keeps measured work from being optimised away. */
    private static final AtomicInteger SINK = new AtomicInteger();

    /** How the name of a replayed list's last object begins. */
    public static final String LAST_OF_LIST = "last-of-list-";

    /** Seconds before anything that is measured warm; the JIT compiler has one of two cores for much of that. */
    private static final int WARM_UP = Integer.parseInt(requireNonNullElse(System.getenv("WARM_UP"), "15"));

    protected static final int WORKERS = 4;
    protected static final String APP = "app.kubernetes.io/name";

    /**
     * A synced cache. {@code copy} makes a private copy of the nth Pod; {@code select} counts the Pods of some apps.
     */
    public record Cached(
            IntSupplier size, Supplier<IntFunction<Object>> copy, Function<Set<String>, IntSupplier> select) {}

    /** Gets an object's labels, and says whether to reconcile it again at once. */
    public interface Work {
        boolean again(Map<String, String> labels) throws InterruptedException;
    }

    private final Map<String, Number> figures = new ConcurrentHashMap<>();

    protected abstract Cached sync(
            Path kubeconfig, String resource, String selector, boolean managedFields, @Nullable Runnable onEvent)
            throws Exception;

    /** Reconciles all ConfigMaps, or else the ZServices labelled {@code hot=true}. */
    protected abstract void control(Path kubeconfig, boolean configMaps, boolean child, Work work) throws Exception;

    public final void run(String[] args) throws Exception {
        Path kubeconfig = Path.of(args[1]);
        switch (args[0]) {
            case "sync" -> measure(sync(kubeconfig, args[2], args[3], Boolean.parseBoolean(args[4]), null));
            case "events" -> events(kubeconfig);
            case "latency", "newcomer" -> waits(kubeconfig, args[0].equals("newcomer"));
            default -> throughput(kubeconfig, args[0].equals("child"));
        }
        System.out.println(figures.entrySet().stream()
                .map(figure -> "\"" + figure.getKey() + "\":" + figure.getValue())
                .collect(Collectors.joining(",", "{", "}")));
        Runtime.getRuntime().halt(0);
    }

    private void measure(Cached cache) throws IOException {
        figures.putAll(Map.of("syncedAtMillis", System.currentTimeMillis(), "cpuSeconds", cpuSeconds()));
        figures.put("peakRssMegabytes", peakRssMegabytes(ProcessHandle.current()));
        figures.putAll(Map.of("heapBytes", liveHeap(), "objects", cache.size().getAsInt()));
        String apps = System.getenv("SELECT");
        if (apps != null) {
            IntFunction<Object> copy = cache.copy().get();
            IntSupplier select = cache.select().apply(Set.of(apps.split(",", -1)));
            figures.putAll(Map.of(
                    "copyMicros",
                    micros(i -> System.identityHashCode(copy.apply(i))),
                    "selectMicros",
                    micros(i -> select.getAsInt()),
                    "selected",
                    select.getAsInt()));
        }
    }

    private void events(Path kubeconfig) throws Exception {
        var count = new AtomicLong();
        sync(kubeconfig, "pods", "none=none", false, count::incrementAndGet);
        rate(count);
    }

    private void waits(Path kubeconfig, boolean newcomer) throws Exception {
        BlockingQueue<Double> millis = new LinkedBlockingQueue<>();
        control(kubeconfig, true, false, labels -> {
            String sent = labels.get("sent");
            if (sent != null) {
                millis.add((ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) - Long.parseLong(sent)) / 1e3);
            } else if (newcomer) {
                Thread.sleep(10);
            }
            return false;
        });
        int wanted = newcomer ? 200 : 2500;
        while (millis.size() < wanted) {
            Thread.sleep(100);
        }
        List<Double> warm = millis.stream().limit(wanted).sorted().toList();
        figures.putAll(Map.of("p50Millis", warm.get(warm.size() / 2), "p99Millis", warm.get(warm.size() * 99 / 100)));
    }

    private void throughput(Path kubeconfig, boolean child) throws Exception {
        var count = new AtomicLong();
        control(kubeconfig, false, child, labels -> count.incrementAndGet() > 0);
        rate(count);
    }

    /** Three seconds of a count, once it is well under way and warm. */
    private void rate(AtomicLong count) throws InterruptedException {
        while (count.get() < 4000) {
            Thread.sleep(50);
        }
        Thread.sleep(WARM_UP * 1000L);
        long before = count.get();
        double cpu = cpuSeconds();
        Thread.sleep(3000);
        long done = count.get() - before;
        figures.putAll(Map.of("perSecond", done / 3.0, "perCpuSecond", done / (cpuSeconds() - cpu)));
    }

    /** The best of many rounds of 300 ms. */
    private static double micros(IntUnaryOperator operation) {
        double best = Double.MAX_VALUE;

        for (int round = 0; round < 10 + WARM_UP; round++) {
            long start = System.nanoTime();
            int count = 0;
            while (System.nanoTime() - start < 300_000_000) {
                SINK.lazySet(operation.applyAsInt(count++));
            }
            best = Math.min(best, (System.nanoTime() - start) / 1e3 / count);
        }
        return best;
    }

    public static double cpuSeconds() {
        return cpuSeconds(ProcessHandle.current());
    }

    public static double cpuSeconds(ProcessHandle process) {
        return process.info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
    }

    /** Zero where there is no {@code /proc}. */
    public static double peakRssMegabytes(ProcessHandle process) throws IOException {
        Path status = Path.of("/proc", Long.toString(process.pid()), "status");
        return !Files.exists(status)
                ? 0
                : Files.readAllLines(status).stream()
                        .filter(line -> line.startsWith("VmHWM"))
                        .mapToDouble(line -> Double.parseDouble(line.replaceAll("\\D", "")) / 1024)
                        .sum();
    }

    public static long liveHeap() {
        for (int i = 0; i < 2; i++) {
            ManagementFactory.getMemoryMXBean().gc();
        }
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
