package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.core.JacksonException;

@Command(
        name = "doctor",
        description =
                "Say why an operator is slow: a Watchkeeper one, or any built on Go's controller-runtime. Exits 0 for no findings, and 3 for some.")
final class DoctorCommand implements Callable<Integer> {
    enum Format {
        TEXT,
        JSON
    }

    record Verdict(List<Finding> findings, List<String> next) {}

    @Parameters(
            index = "0",
            paramLabel = "URL|FILE",
            description = "The operator's address, a saved scrape of /metrics, or - for standard input.")
    String source;

    @Parameters(index = "1", arity = "0..1", paramLabel = "FILE", description = "A later scrape.")
    @Nullable
    String later;

    @Option(
            names = "--interval",
            paramLabel = "TIME",
            description = "The time between two scrapes. Required for two files; 10s by default for a URL.")
    @Nullable
    Duration interval;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text (the default) or json.")
    Format format = Format.TEXT;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (interval != null) {
            UsageException.checking(() -> Backoff.positive("--interval", requireNonNull(interval)));
        }
        boolean live = source.matches("(?i)https?://.*")
                || (source.matches("[\\w.-]+:\\d+(/.*)?") && !Files.exists(Path.of(source)));
        if (live && later != null) {
            throw new UsageException("a URL is scraped twice by itself; give one URL, or one or two files");
        }
        if (later != null && interval == null) {
            throw new UsageException("two saved scrapes need --interval, the time between them");
        }
        Verdict verdict = live
                ? examine(
                        UsageException.checking(() -> URI.create(source.contains("://") ? source : "http://" + source)),
                        requireNonNullElse(interval, Duration.ofSeconds(10)))
                : judge(
                        later == null ? null : read(source),
                        read(requireNonNullElse(later, source)),
                        requireNonNullElse(interval, Duration.ofSeconds(1)));
        var out = new Output();
        if (format == Format.JSON) {
            out.line(Json.bytes(verdict));
        } else {
            for (String line : describe(verdict)) {
                out.line(line);
            }
        }
        return verdict.findings().isEmpty() ? 0 : 3;
    }

    /**
     * Asks a Watchkeeper process for its own findings; anything else, or one that keeps them to loopback, is scraped
     * twice.
     */
    static Verdict examine(URI address, Duration interval) throws IOException, InterruptedException {
        URI metrics = requireNonNullElse(address.getPath(), "").length() <= 1 ? address.resolve("/metrics") : address;
        Scrape first = scrape(metrics);
        long firstAt = System.nanoTime();
        if (first.named("watchkeeper_discovery_requests_total").findAny().isPresent()) {
            try (InputStream in = open(metrics.resolve("findings"))) {
                return new Verdict(
                        List.of(Json.mapper()
                                .treeToValue(
                                        Json.tree(in.readNBytes(Scrape.MAX_BYTES))
                                                .required("findings"),
                                        Finding[].class)),
                        List.of());
            } catch (IOException | JacksonException e) {
                System.err.println("Its own findings are not open to this machine, so only its metrics are judged.");
            }
        }
        System.err.println("Scraping again in " + interval.toSeconds() + " s...");
        Thread.sleep(interval.toMillis());
        Scrape second = scrape(metrics);
        return judge(first, second, Duration.ofNanos(System.nanoTime() - firstAt));
    }

    private static Verdict judge(@Nullable Scrape first, Scrape second, Duration distance) {
        var diagnosis = new MetricsDiagnosis(first, second, distance);
        return new Verdict(diagnosis.findings(), diagnosis.advice());
    }

    static List<String> describe(Verdict verdict) {
        List<String> lines = new ArrayList<>(verdict.findings().isEmpty() ? List.of("No findings.") : List.of());
        for (Finding finding : verdict.findings()) {
            lines.add(finding.severity() + " " + finding.code() + ": " + finding.subject()
                    + (finding.certain() ? " (certain)" : " (likely)"));
            finding.evidence().lines().forEach(line -> lines.add("  " + line));
            lines.add("  Remedy: " + finding.remedy());
        }
        verdict.next().forEach(step -> lines.add("Next: " + step));
        return lines.stream().map(line -> Text.line(line, 4000)).toList();
    }

    private static Scrape read(String file) throws IOException {
        if (Files.isDirectory(Path.of(file))) {
            throw new IOException(file + " is a directory");
        }
        try (InputStream in = file.equals("-") ? System.in : Files.newInputStream(Path.of(file))) {
            return Scrape.read(in, file);
        }
    }

    private static Scrape scrape(URI metrics) throws IOException {
        try (InputStream in = open(metrics)) {
            return Scrape.read(in, shown(metrics));
        }
    }

    private static InputStream open(URI uri) throws IOException {
        var connection = (HttpURLConnection) uri.toURL().openConnection();
        connection.setConnectTimeout(10_000);
        connection.setReadTimeout(30_000);
        connection.setInstanceFollowRedirects(false);
        connection.setRequestProperty("Accept", "text/plain");
        int code;
        try {
            code = connection.getResponseCode();
        } catch (IOException e) {
            throw new IOException("cannot reach " + shown(uri) + ": " + e.getMessage(), e);
        }
        if (code != 200) {
            throw new IOException(shown(uri) + " answered " + code
                    + (code == 401 || code == 403
                            ? "; save two scrapes with curl and your credentials, and pass the files"
                            : ""));
        }
        return connection.getInputStream();
    }

    private static String shown(URI uri) {
        return uri.getHost() + (uri.getPort() < 0 ? "" : ":" + uri.getPort()) + uri.getPath();
    }
}
