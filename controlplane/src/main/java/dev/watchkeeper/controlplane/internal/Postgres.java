package dev.watchkeeper.controlplane.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A real PostgreSQL on loopback, for this project's own tests and benchmarks. */
public final class Postgres implements AutoCloseable {
    private final Path bin;
    private final Path directory;
    private final Closeable remover;
    private final int port = Child.freePorts(1).get(0);
    private final String password = UUID.randomUUID().toString();
    private @Nullable Child server;

    private Postgres(Path bin) throws IOException, InterruptedException {
        this.bin = bin;
        directory = Files.createTempDirectory("watchkeeper-postgres-");
        remover = Child.removeAtEnd(directory);
        Files.writeString(directory.resolve("password"), password);
        if (isRoot()) {
            Files.setOwner(
                    directory,
                    directory.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("nobody"));
        }
        Process init = new ProcessBuilder(command(
                        "initdb",
                        "--no-sync",
                        "--username=watchkeeper",
                        "--auth=md5",
                        "--pwfile=" + directory.resolve("password"),
                        "--encoding=UTF8",
                        "--locale=C"))
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(init.getInputStream().readAllBytes(), UTF_8);
        if (init.waitFor() != 0) {
            throw new IOException("initdb failed: " + output);
        }
        start();
    }

    /** Looks on the PATH, where Debian puts it, and on conda-forge. Empty if none can be had. */
    public static Optional<Postgres> startIfAvailable() throws IOException, InterruptedException {
        var programs = new Programs(System.getenv(), LoggerFactory.getLogger(Postgres.class)::info);
        Optional<Path> bin = programs.onPath("initdb")
                .map(Path::getParent)
                .or(() -> Stream.ofNullable(new File("/usr/lib/postgresql").listFiles())
                        .flatMap(Arrays::stream)
                        .map(version -> version.toPath().resolve("bin"))
                        .filter(each -> Programs.in(each, "initdb").isPresent())
                        .max(Comparator.naturalOrder()));
        if (bin.isEmpty()) {
            try {
                bin = Optional.of(
                        programs.installed("postgresql").isPresent()
                                ? programs.installed("postgresql").orElseThrow()
                                : programs.installFromCondaForge("postgresql", List.of("postgresql")));
            } catch (IOException none) {
                return Optional.empty();
            }
        }
        return Optional.of(new Postgres(bin.orElseThrow()));
    }

    /** PostgreSQL refuses to run as root. */
    private static boolean isRoot() {
        return System.getProperty("user.name").equals("root");
    }

    private List<String> command(String program, String... arguments) {
        List<String> command = new ArrayList<>(
                isRoot() ? List.of("setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups") : List.of());
        command.addAll(List.of(
                bin.resolve(program).toString(), "-D", directory.resolve("data").toString()));
        command.addAll(List.of(arguments));
        return command;
    }

    public void start() throws IOException, InterruptedException {
        server = Child.start(
                command("postgres", "-h", "127.0.0.1", "-p", Integer.toString(port), "-k", "", "-F"),
                "INT",
                directory.resolve("postgres.log"));
        server.awaitReady("postgres", () -> {
            try (Connection connection = DriverManager.getConnection(url("public"))) {
                return connection.isValid(1);
            } catch (SQLException notYet) {
                return false;
            }
        });
    }

    /** Ends the server and its sessions at once. */
    public void stop() {
        if (server != null) {

            server.close();
            server = null;
        }
    }

    /** The URL of a new, empty schema. */
    public String newSchema() throws SQLException {
        String schema = "s" + UUID.randomUUID().toString().substring(24);
        try (Connection connection = DriverManager.getConnection(url("public"));
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE SCHEMA " + schema);
        }
        return url(schema);
    }

    private String url(String schema) {
        return "jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=watchkeeper&password=" + password
                + "&currentSchema=" + schema;
    }

    @Override
    public void close() throws IOException {
        stop();
        remover.close();
    }
}
