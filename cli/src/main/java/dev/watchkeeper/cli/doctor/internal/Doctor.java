package dev.watchkeeper.cli.doctor.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.diagnostics.Finding;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Gathers the evidence about an operator, from its address or from files, and has it judged. */
public final class Doctor {
    private Doctor() {}

    /**
     * Asks a Watchkeeper process for its own findings; anything else, or one that keeps them to loopback, is scraped
     * twice.
     */
    public static Verdict examine(URI address, Fetcher fetcher, Duration interval)
            throws IOException, InterruptedException {
        URI metrics = requireNonNullElse(address.getPath(), "").length() <= 1 ? address.resolve("/metrics") : address;
        try {
            JsonNode own = fetcher.json(metrics.resolve("findings"));
            return new Verdict(
                    List.of(JsonMapper.shared().treeToValue(own.required("findings"), Finding[].class)),
                    lines(own.path("notDone")),
                    List.of(),
                    lines(own.path("elsewhere")));
        } catch (IOException | JacksonException noFindings) {
            return scrapeTwice(metrics, fetcher, interval);
        }
    }

    private static List<String> lines(JsonNode list) {
        return list.valueStream().map(JsonNode::asString).toList();
    }

    private static Verdict scrapeTwice(URI metrics, Fetcher fetcher, Duration interval)
            throws IOException, InterruptedException {
        Scrape first = scrape(fetcher, metrics);
        long firstAt = System.nanoTime();
        if (first.named("watchkeeper_discovery_requests_total").findAny().isPresent()) {
            System.err.println("Its own findings are not open to this machine, so only its metrics are judged.");
        }
        System.err.println("Scraping again in " + interval.toSeconds() + " s...");
        Thread.sleep(interval.toMillis());
        Scrape second = scrape(fetcher, metrics);
        return judge(first, second, Duration.ofNanos(System.nanoTime() - firstAt));
    }

    /** Judges saved scrapes: one, or two that lie a time apart. A dash is standard input. */
    public static Verdict examine(String file, @Nullable String laterFile, Duration distance) throws IOException {
        return judge(laterFile == null ? null : read(file), read(requireNonNullElse(laterFile, file)), distance);
    }

    private static Verdict judge(@Nullable Scrape first, Scrape second, Duration distance) {
        var diagnosis = new MetricsDiagnosis(first, second, distance);
        return new Verdict(diagnosis.findings(), List.of(), diagnosis.advice(), diagnosis.elsewhere());
    }

    private static Scrape read(String file) throws IOException {
        if (Files.isDirectory(Path.of(file))) {
            throw new IOException(file + " is a directory");
        }
        try (InputStream in = file.equals("-") ? System.in : Files.newInputStream(Path.of(file))) {
            return ScrapeReader.read(in, file);
        }
    }

    private static Scrape scrape(Fetcher fetcher, URI metrics) throws IOException {
        return fetcher.get(metrics, in -> ScrapeReader.read(in, Fetcher.shown(metrics)));
    }
}
