package dev.watchkeeper.controlplane.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/** Looks programs up on the PATH, and installs conda-forge packages into the user's cache. */
public final class Programs {
    private final Map<String, String> environment;
    private final Consumer<String> progress;

    public Programs(Map<String, String> environment, Consumer<String> progress) {
        this.environment = environment;
        this.progress = progress;
    }

    public Path cache() {
        String base = environment.getOrDefault("XDG_CACHE_HOME", "");
        return (base.isEmpty()
                        ? Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")), ".cache")
                        : Path.of(base))
                .resolve("watchkeeper");
    }

    public Optional<Path> onPath(String name) {
        return Pattern.compile(File.pathSeparator)
                .splitAsStream(environment.getOrDefault("PATH", ""))
                .filter(entry -> !entry.isEmpty())
                .flatMap(entry -> in(Path.of(entry), name).stream())
                .findFirst();
    }

    public static Optional<Path> in(Path directory, String name) {
        return Optional.of(directory.resolve(name).toAbsolutePath())
                .filter(Files::isRegularFile)
                .filter(Files::isExecutable);
    }

    /** The {@code bin} directory of a finished install in the cache. */
    public Optional<Path> installed(String name) {
        Path prefix = cache().resolve(name);
        return Files.exists(prefix.resolve(".complete")) ? Optional.of(prefix.resolve("bin")) : Optional.empty();
    }

    /** Fills an empty prefix with programs under {@code bin}. */
    public interface Installer {
        void fill(Path prefix) throws IOException, InterruptedException;
    }

    /** Installs once, also when several processes ask at the same time; an interrupted install is started over. */
    public Path install(String name, Installer installer) throws IOException, InterruptedException {
        Path prefix = Files.createDirectories(cache()).resolve(name);
        // A file lock belongs to the whole JVM, so threads need their own.
        synchronized (Programs.class) {
            try (FileChannel lock = FileChannel.open(
                    cache().resolve(name + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
                lock.lock();
                if (installed(name).isEmpty()) {
                    FileUtils.deleteDirectory(prefix.toFile());
                    installer.fill(prefix);
                    Files.createFile(prefix.resolve(".complete"));
                }
            }
        }
        return prefix.resolve("bin");
    }

    public Path installFromCondaForge(String name, List<String> packages) throws IOException, InterruptedException {
        Path tool = Stream.of("micromamba", "mamba", "conda")
                .flatMap(each -> onPath(each).stream())
                .findFirst()
                .orElseThrow(() -> new IOException("no micromamba, mamba or conda on the PATH"));
        return install(name, prefix -> {
            progress.accept("Installing " + String.join(" ", packages) + " from conda-forge into " + prefix);
            Path log = cache().resolve(name + ".log");
            List<String> command = new ArrayList<>(List.of(
                    tool.toString(),
                    "create",
                    "--yes",
                    "--prefix",
                    prefix.toString(),
                    "--override-channels",
                    "--channel",
                    "conda-forge"));
            command.addAll(packages);
            Process process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
            try {
                for (int waited = 10; !process.waitFor(10, SECONDS); waited += 10) {
                    progress.accept("Still installing, " + waited + " s");
                }
            } finally {
                process.destroyForcibly();
            }
            if (process.exitValue() != 0) {
                throw new IOException(tool.getFileName() + " failed; see " + log);
            }
        });
    }
}
