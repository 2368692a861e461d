package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cli.doctor.internal.Doctor;
import dev.watchkeeper.cli.doctor.internal.Fetcher;
import dev.watchkeeper.cli.doctor.internal.Verdict;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "doctor",
        description =
                "Say why an operator is slow: a Watchkeeper one, or any built on Go's controller-runtime. Exits 0 for no findings, 3 for some, and 4 if another replica has to be asked.")
final class DoctorCommand implements Callable<Integer> {
    enum Format {
        TEXT,
        JSON
    }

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

    @Option(names = "--token-file", paramLabel = "FILE", description = "A bearer token for metrics that need one.")
    @Nullable
    Path tokenFile;

    @Option(
            names = "--cacert",
            paramLabel = "FILE",
            description = "The authority of the operator's certificate, in PEM.")
    @Nullable
    Path authority;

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
                ? Doctor.examine(
                        UsageException.checking(() -> Fetcher.address(source)),
                        new Fetcher(tokenFile, authority),
                        requireNonNullElse(interval, Duration.ofSeconds(10)))
                : Doctor.examine(source, later, requireNonNullElse(interval, Duration.ofSeconds(1)));
        var out = new Output();
        if (format == Format.JSON) {
            out.line(Json.bytes(verdict));
        } else {
            for (String line : verdict.describe()) {
                out.line(line);
            }
        }
        return !verdict.findings().isEmpty() ? 3 : verdict.elsewhere().isEmpty() ? 0 : 4;
    }
}
