package dev.watchkeeper.cli.doctor.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cli.io.internal.TextFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.input.BoundedInputStream;

/**
 * Reads Prometheus text as people paste it: whatever is not a sample is skipped. It holds one line at a time, and of
 * the samples only what a diagnosis needs.
 */
final class ScrapeReader {
    /** Old Go operators have series for each URL. These are summed under this URL, or under an empty one. */
    static final String DISCOVERY = "discovery";

    private static final int MOST_BYTES = 64 << 20;
    private static final int MOST_SERIES = 200_000;
    private static final int LONGEST_LINE = 16 << 10;

    /** Overlapping greps print a line twice, but no grep prints more than this. */
    private static final int MOST_LINES_COMPARED = 20_000;

    /** curl's progress meter, or grep's file name and line number, may stand before a sample. */
    private static final int MOST_STARTS = 4;

    private static final Pattern START =
            Pattern.compile("(?:controller_runtime|workqueue|rest_client|watchkeeper|process|go_memstats)_");
    private static final Pattern SAMPLE = Pattern.compile(
            "(?<name>\\w++)(?:\\{(?<labels>.*)}|(?=\\s))\\s*+(?<value>[-+]?(?:\\d[\\d.]*+(?:[eE][-+]?\\d++)?|Inf|NaN))(?:\\s++\\d++)?[\\s`\"']*+$");
    private static final Pattern LABEL = Pattern.compile("(?<!\\w)(\\w++)\\s*+=\\s*+\"((?:[^\"\\\\]++|\\\\.)*+)\"");
    private static final Pattern COLOUR = Pattern.compile("\\e\\[[\\d;]*+[mK]");
    private static final Pattern DISCOVERY_URL =
            Pattern.compile("https?://[^/]+/(api(/[^/?]+)?|apis(/[^/?]+){0,2})(\\?.*)?");

    private record Series(String name, Map<String, String> labels) {}

    private final Map<Series, Double> values = new LinkedHashMap<>();
    private final Map<String, String> texts = new HashMap<>();
    private final Set<String> summed = new HashSet<>();

    private ScrapeReader() {}

    static Scrape read(InputStream bytes, String source) throws IOException {
        var scrape = new ScrapeReader();
        BoundedInputStream bounded = BoundedInputStream.builder()
                .setInputStream(bytes)
                .setMaxCount(MOST_BYTES + 1L)
                .get();
        Reader in = TextFiles.reader(bounded);
        var line = new StringBuilder();
        char[] buffer = new char[LONGEST_LINE];
        for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
            for (int i = 0; i < length; i++) {
                if (buffer[i] == '\n' || buffer[i] == '\r') {
                    scrape.add(line.toString());
                    line.setLength(0);
                } else if (line.length() < LONGEST_LINE) {
                    line.append(buffer[i]);
                }
            }
            if (scrape.values.size() > MOST_SERIES) {
                throw new IOException(source
                        + " has more than the limit of 200,000 series that matter; keep those of some controllers");
            }
        }
        if (bounded.getCount() > MOST_BYTES) {
            throw new IOException(source + " is larger than the limit of 64 MiB");
        }
        scrape.add(line.toString());
        if (scrape.values.keySet().stream().allMatch(series -> series.name().matches("(process|go)_.*"))) {
            throw new IOException(source + " has no controller_runtime_, workqueue_ or rest_client_ metrics");
        }
        return Scrape.of(scrape.values.entrySet().stream()
                .map(each ->
                        new Scrape.Sample(each.getKey().name(), each.getKey().labels(), each.getValue())));
    }

    private void add(String pasted) {
        if (pasted.length() >= LONGEST_LINE
                || pasted.indexOf('_') < 0
                || pasted.stripLeading().startsWith("#")) {
            return;
        }
        String line = (pasted.indexOf('\033') < 0
                        ? pasted
                        : COLOUR.matcher(pasted).replaceAll(""))
                .replace('“', '"')
                .replace('”', '"')
                .replace('\u00a0', ' ');
        Matcher start = START.matcher(line);
        for (int tries = 0; tries < MOST_STARTS && start.find(); tries++) {
            Matcher sample = SAMPLE.matcher(line).region(start.start(), line.length());
            if (sample.lookingAt()) {
                add(
                        sample.group("name"),
                        requireNonNullElse(sample.group("labels"), ""),
                        Scrape.number(sample.group("value")));
                return;
            }
        }
    }

    private void add(String name, String labelText, double value) {
        if (!Double.isFinite(value) || (name.startsWith("workqueue_") && name.endsWith("_bucket"))) {
            return;
        }
        Map<String, String> labels = new HashMap<>();
        LABEL.matcher(labelText).results().forEach(label -> labels.put(label.group(1), label.group(2)));
        boolean hasUrl = labels.computeIfPresent(
                        "url", (label, url) -> DISCOVERY_URL.matcher(url).matches() ? DISCOVERY : "")
                != null;
        Map<String, String> shared = new HashMap<>();
        labels.forEach((label, text) -> shared.put(shared(label), shared(text)));
        var series = new Series(shared(name), Map.copyOf(shared));
        if (!hasUrl) {
            values.put(series, value);
        } else if (summed.size() >= MOST_LINES_COMPARED || summed.add(name + labelText)) {
            values.merge(series, value, Double::sum);
        }
    }

    private String shared(String text) {
        return texts.computeIfAbsent(text, first -> first);
    }
}
