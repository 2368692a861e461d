package dev.watchkeeper.cli.doctor.internal;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The series of one scrape, by their names. */
final class Scrape {
    private final Map<String, List<Sample>> byName;

    /** By a series' name and a label's name, and then by that label's value. */
    private final Map<List<String>, Map<String, List<Sample>>> byLabel = new HashMap<>();

    private Scrape(Map<String, List<Sample>> byName) {
        this.byName = byName;
    }

    record Sample(String name, Map<String, String> labels, double value) {
        String label(String label) {
            return labels.getOrDefault(label, "");
        }
    }

    static Scrape of(Stream<Sample> samples) {
        return new Scrape(
                samples.collect(Collectors.groupingBy(Sample::name, LinkedHashMap::new, Collectors.toList())));
    }

    Stream<Sample> samples() {
        return byName.values().stream().flatMap(List::stream);
    }

    static double number(String text) {
        try {
            return Double.parseDouble(text.replace("Inf", "Infinity"));
        } catch (NumberFormatException e) {
            return Double.NaN;
        }
    }

    Stream<Sample> named(String name) {
        return byName.getOrDefault(name, List.of()).stream();
    }

    Stream<Sample> named(String name, String label, String value) {
        return byLabel
                .computeIfAbsent(
                        List.of(name, label),
                        unused -> named(name).collect(Collectors.groupingBy(sample -> sample.label(label))))
                .getOrDefault(value, List.of())
                .stream();
    }

    /** Empty if no such series was scraped, which is not the same as zero. */
    OptionalDouble sum(String name, String label, String value) {
        return named(name, label, value).mapToDouble(Sample::value).reduce(Double::sum);
    }

    double sum(String name) {
        return named(name).mapToDouble(Sample::value).sum();
    }

    /** Only two scrapes of one process can tell, as a restart lowers the counters too. */
    boolean isLaterThan(Scrape other) {
        double started = sum("process_start_time_seconds");
        return started > 0
                && started == other.sum("process_start_time_seconds")
                && Stream.of("controller_runtime_reconcile_total", "rest_client_requests_total")
                        .anyMatch(counter -> sum(counter) > other.sum(counter) && other.sum(counter) > 0);
    }

    /** What the counters gained since an earlier scrape. A counter that fell was reset, and counts from zero. */
    Scrape since(Scrape earlier) {
        return of(earlier.byName.entrySet().stream().flatMap(series -> {
            Map<Map<String, String>, Double> before =
                    series.getValue().stream().collect(Collectors.toMap(Sample::labels, Sample::value));
            return named(series.getKey()).map(sample -> {
                double old = before.getOrDefault(sample.labels(), 0.0);
                return new Sample(
                        sample.name(), sample.labels(), sample.value() >= old ? sample.value() - old : sample.value());
            });
        }));
    }

    /**
     * A bound on a quantile. In the top bucket a histogram knows only that it is {@code atLeast} the last finite bound.
     */
    record Quantile(double seconds, boolean atLeast) {
        @Override
        public String toString() {
            return (atLeast ? "at least " : "at most ")
                    + BigDecimal.valueOf(seconds).stripTrailingZeros().toPlainString() + " s";
        }
    }

    Optional<Quantile> quantile(String histogram, double rank, String label, String value) {
        NavigableMap<Double, Double> buckets = new TreeMap<>();
        named(histogram + "_bucket", label, value)
                .filter(sample -> !Double.isNaN(number(sample.label("le"))))
                .forEach(sample -> buckets.merge(number(sample.label("le")), sample.value(), Double::sum));
        double total = buckets.getOrDefault(Double.POSITIVE_INFINITY, 0.0);
        if (total == 0 || buckets.size() < 2) {
            return Optional.empty();
        }
        double bound = buckets.entrySet().stream()
                .filter(bucket -> bucket.getValue() >= rank * total)
                .findFirst()
                .orElseThrow()
                .getKey();
        return Optional.of(
                Double.isInfinite(bound)
                        ? new Quantile(requireNonNull(buckets.lowerKey(bound)), true)
                        : new Quantile(bound, false));
    }
}
