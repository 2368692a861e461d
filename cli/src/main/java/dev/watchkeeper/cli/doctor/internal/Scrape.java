package dev.watchkeeper.cli.doctor.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cli.io.internal.TextFiles;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Prometheus text as people paste it: whatever is not a sample is skipped. */
record Scrape(List<Sample> samples) {
    static final int MAX_BYTES = 64 << 20;

    /**
     * Not anchored at the start: curl's progress meter, or grep's file name and line number, may stand before a sample.
     */
    private static final Pattern SAMPLE = Pattern.compile(
            "(?<name>(?:controller_runtime|workqueue|rest_client|watchkeeper|process|go_memstats)_\\w++)(?:\\{(?<labels>.*)}|(?=\\s))\\s*+(?<value>[-+]?(?:\\d[\\d.]*+(?:[eE][-+]?\\d++)?|Inf|NaN))(?:\\s++\\d++)?[\\s`\"']*+$");

    private static final Pattern LABEL = Pattern.compile("(\\w++)\\s*+=\\s*+\"((?:[^\"\\\\]++|\\\\.)*+)\"");
    private static final int MAX_LINE = 16 << 10;

    record Sample(String name, Map<String, String> labels, double value) {
        String label(String label) {
            return labels.getOrDefault(label, "");
        }
    }

    static Scrape read(InputStream in, String source) throws IOException {
        byte[] bytes = in.readNBytes(MAX_BYTES + 1);
        if (bytes.length > MAX_BYTES) {
            throw new IOException(source + " is larger than the limit of 64 MiB");
        }
        Scrape scrape = parse(TextFiles.decode(bytes));
        if (scrape.samples.stream().allMatch(sample -> sample.name().matches("(process|go)_.*"))) {
            throw new IOException(source + " has no controller_runtime_, workqueue_ or rest_client_ metrics");
        }
        return scrape;
    }

    static Scrape parse(String text) {
        Map<List<Object>, Sample> samples = new LinkedHashMap<>();
        text.lines()
                .filter(line -> line.length() < MAX_LINE && !line.strip().startsWith("#"))
                .map(line ->
                        SAMPLE.matcher(line.replaceAll("\\e\\[[\\d;]*[mK]", "").replaceAll("[“”]", "\"")))
                .filter(Matcher::find)
                .forEach(match -> {
                    Map<String, String> labels = new HashMap<>();
                    LABEL.matcher(requireNonNullElse(match.group("labels"), ""))
                            .results()
                            .forEach(label -> labels.put(label.group(1), label.group(2)));
                    double value = number(match.group("value"));
                    // Overlapping greps print a line twice.
                    if (Double.isFinite(value)) {
                        samples.put(
                                List.of(match.group("name"), labels), new Sample(match.group("name"), labels, value));
                    }
                });
        return new Scrape(List.copyOf(samples.values()));
    }

    static double number(String text) {
        try {
            return Double.parseDouble(text.replace("Inf", "Infinity"));
        } catch (NumberFormatException e) {
            return Double.NaN;
        }
    }

    Stream<Sample> named(String name) {
        return samples.stream().filter(sample -> sample.name().equals(name));
    }

    /** Empty if no such series was scraped, which is not the same as zero. */
    OptionalDouble sum(String name, String label, String value) {
        return named(name)
                .filter(sample -> sample.label(label).equals(value))
                .mapToDouble(Sample::value)
                .reduce(Double::sum);
    }

    double sum(String name) {
        return named(name).mapToDouble(Sample::value).sum();
    }

    /** What the counters gained since an earlier scrape. A counter that fell was reset, and counts from zero. */
    Scrape since(Scrape earlier) {
        Map<List<Object>, Double> before = earlier.samples.stream()
                .collect(Collectors.toMap(sample -> List.of(sample.name(), sample.labels()), Sample::value));
        Set<String> scraped = earlier.samples.stream().map(Sample::name).collect(Collectors.toSet());
        return new Scrape(samples.stream()
                .filter(sample -> scraped.contains(sample.name()))
                .map(sample -> {
                    double old = before.getOrDefault(List.of(sample.name(), sample.labels()), 0.0);
                    return new Sample(
                            sample.name(),
                            sample.labels(),
                            sample.value() >= old ? sample.value() - old : sample.value());
                })
                .toList());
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

    Optional<Quantile> quantile(String histogram, double rank, Predicate<Sample> wanted) {
        NavigableMap<Double, Double> buckets = new TreeMap<>();
        named(histogram + "_bucket")
                .filter(wanted)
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
