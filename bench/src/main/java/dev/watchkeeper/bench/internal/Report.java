package dev.watchkeeper.bench.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Collects runs and targets, prints them, and writes them to {@code bench/target/results.json}. What an earlier run
 * left there stays, unless this one has a series or a target of the same name.
 */
final class Report {
    private static final Path FILE = Path.of("bench", "target", "results.json");

    private final ObjectNode results = Json.object();
    private final StringBuilder chart = new StringBuilder();
    private int chartHeight;

    void run(String series, JsonNode figures) {
        results.withObject("/runs").withArrayProperty(series).add(figures);
        System.err.println(series + " " + figures);
    }

    double median(String series, String figure) {
        double[] values = results.path("runs")
                .path(series)
                .valueStream()
                .filter(run -> run.has(figure))
                .mapToDouble(run -> run.path(figure).asDouble())
                .sorted()
                .toArray();
        return values[values.length / 2];
    }

    /** Adds a panel of bars, one for each client, to the chart. */
    void chart(String title, List<String> clients, ToDoubleFunction<String> value) {
        double most = clients.stream().mapToDouble(value).max().orElse(1);
        chartHeight += 34;
        chart.append(
                String.format(Locale.ROOT, "<text x='10' y='%d' font-weight='bold'>%s</text>%n", chartHeight, title));
        for (String client : clients) {
            chartHeight += 20;
            double width = 420 * value.applyAsDouble(client) / most;
            chart.append(String.format(
                    Locale.ROOT,
                    "<text x='10' y='%d'>%s</text><rect x='110' y='%d' width='%.0f' height='14' fill='%s'/><text x='%.0f' y='%d'>%,.1f</text>%n",
                    chartHeight,
                    client,
                    chartHeight - 12,
                    width,
                    client.equals(Peers.OURS) ? "#3b7dd8" : "#aaa",
                    116 + width,
                    chartHeight,
                    value.applyAsDouble(client)));
        }
    }

    void atMost(String name, double measured, double target) {
        target(name, measured, target, measured <= target);
    }

    void atLeast(String name, double measured, double target) {
        target(name, measured, target, measured >= target);
    }

    private void target(String name, double measured, double target, boolean met) {
        results.withArrayProperty("targets")
                .addObject()
                .put("name", name)
                .put("measured", measured)
                .put("target", target)
                .put("met", met)
                .put("at", Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
    }

    void save() throws IOException {
        ObjectNode merged = Files.exists(FILE) ? (ObjectNode) Json.tree(Files.readAllBytes(FILE)) : Json.object();
        results.path("runs").forEachEntry(merged.withObject("/runs")::set);
        Map<String, JsonNode> targets = new LinkedHashMap<>();
        Stream.of(merged, results)
                .flatMap(source -> source.path("targets").valueStream())
                .forEach(target -> targets.put(target.path("name").asString(), target));
        merged.putArray("targets").addAll(targets.values());
        Files.createDirectories(FILE.getParent());
        Files.writeString(FILE, merged.toPrettyString());
    }

    void finish() throws IOException {
        results.path("runs")
                .forEachEntry((series, runs) -> runs.get(0).propertyNames().forEach(figure -> {
                    DoubleSummaryStatistics spread = runs.valueStream()
                            .filter(run -> run.has(figure))
                            .mapToDouble(run -> run.path(figure).asDouble())
                            .summaryStatistics();
                    System.out.printf(
                            Locale.ROOT,
                            "%-42s %-22s %14.2f  (%.2f to %.2f)%n",
                            series,
                            figure,
                            median(series, figure),
                            spread.getMin(),
                            spread.getMax());
                }));
        for (JsonNode row : results.path("targets")) {
            System.out.printf(
                    Locale.ROOT,
                    "%-6s %s: %.3f, target %.3f%n",
                    row.get("met").asBoolean() ? "met" : "MISSED",
                    row.get("name").asString(),
                    row.get("measured").asDouble(),
                    row.get("target").asDouble());
        }
        if (chartHeight > 0) {
            Files.writeString(
                    Path.of("bench", "target", "chart.svg"),
                    "<svg xmlns='http://www.w3.org/2000/svg' width='620' height='" + (chartHeight + 16)
                            + "' font-family='sans-serif' font-size='13'><rect width='100%' height='100%' fill='white'/>\n"
                            + chart + "</svg>\n");
        }
    }
}
