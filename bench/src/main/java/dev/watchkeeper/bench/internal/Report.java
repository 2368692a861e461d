package dev.watchkeeper.bench.internal;

import dev.watchkeeper.transport.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.DoubleSummaryStatistics;
import java.util.Locale;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Collects runs and targets, prints them, and writes them to {@code bench/target/results.json}. */
final class Report {
    private final ObjectNode results = Json.object();

    void run(String series, JsonNode figures) {
        results.withObject("/runs").withArrayProperty(series).add(figures);
        System.err.println(series + " " + figures);
    }

    double median(String series, String figure) {
        double[] values = results.path("runs")
                .path(series)
                .valueStream()
                .mapToDouble(run -> run.path(figure).asDouble())
                .sorted()
                .toArray();
        return values[values.length / 2];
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
                .put("met", met);
    }

    void finish() throws IOException {
        results.path("runs")
                .forEachEntry((series, runs) -> runs.get(0).propertyNames().forEach(figure -> {
                    DoubleSummaryStatistics spread = runs.valueStream()
                            .mapToDouble(run -> run.path(figure).asDouble())
                            .summaryStatistics();
                    System.out.printf(
                            Locale.ROOT,
                            "%-22s %-20s %10.2f  (%.2f to %.2f)%n",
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
        Files.writeString(
                Files.createDirectories(Path.of("bench", "target")).resolve("results.json"), results.toPrettyString());
    }
}
