package dev.watchkeeper.cli.explore.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What a process says of its work, if it serves controller-runtime's metrics over plain HTTP. Needs Linux. */
final class QueueMetrics {
    private static final Pattern SAMPLE = Pattern.compile(
            "(?m)^(workqueue_depth|controller_runtime_active_workers|controller_runtime_reconcile_total)\\{(.*)} ([\\d.e+]+)$");

    private final Set<Integer> tried = new HashSet<>();
    private int port;
    private double successes;
    private double others;
    private boolean working;
    private boolean finished;

    /** Whether a reconcile is due or running. */
    boolean isWorking() {
        return working;
    }

    /** Whether its last reconciles have succeeded, and have asked for no other. */
    boolean isFinished() {
        return finished && !working;
    }

    void refresh(List<ProcessHandle> processes) {
        if (port == 0) {
            port = portsOf(processes).stream()
                    .filter(each -> tried.add(each) && scrape(each).contains("controller_runtime_"))
                    .findFirst()
                    .orElse(0);
        }
        Map<String, Double> sums = SAMPLE.matcher(port == 0 ? "" : scrape(port))
                .results()
                .collect(Collectors.toMap(
                        found -> !found.group(1).endsWith("total")
                                ? "working"
                                : found.group(2).contains("\"success\"") ? "successes" : "others",
                        found -> Double.valueOf(found.group(3)),
                        Double::sum));
        working = sums.getOrDefault("working", 0.0) > 0;
        finished = sums.getOrDefault("others", 0.0) == others
                && (finished || sums.getOrDefault("successes", 0.0) > successes);
        successes = sums.getOrDefault("successes", 0.0);
        others = sums.getOrDefault("others", 0.0);
    }

    /** Only those on which the operator itself listens are asked. */
    private static List<Integer> portsOf(List<ProcessHandle> processes) {
        Set<String> sockets = new HashSet<>();
        List<Integer> ports = new ArrayList<>();
        try {
            for (ProcessHandle process : processes) {
                try (DirectoryStream<Path> files =
                        Files.newDirectoryStream(Path.of("/proc/" + process.pid() + "/fd"))) {
                    for (Path file : files) {
                        sockets.add(Files.readSymbolicLink(file).toString());
                    }
                }
            }
            for (String table : List.of("/proc/net/tcp", "/proc/net/tcp6")) {
                Files.readAllLines(Path.of(table)).stream()
                        .map(line -> line.strip().split("\\s+", -1))
                        .filter(row -> row[3].equals("0A") && sockets.contains("socket:[" + row[9] + "]"))
                        .forEach(row -> ports.add(Integer.parseInt(row[1].replaceFirst(".*:", ""), 16)));
            }
        } catch (IOException goneOrNotLinux) {
            return ports;
        }
        return ports;
    }

    private static String scrape(int port) {
        try {
            var connection = (HttpURLConnection)
                    URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openConnection(Proxy.NO_PROXY);
            connection.setInstanceFollowRedirects(false);
            connection.setConnectTimeout(500);
            connection.setReadTimeout(500);
            try (InputStream in = connection.getInputStream()) {
                return new String(in.readNBytes(4 << 20), ISO_8859_1);
            }
        } catch (IOException notMetrics) {
            return "";
        }
    }
}
