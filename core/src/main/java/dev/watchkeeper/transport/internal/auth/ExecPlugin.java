package dev.watchkeeper.transport.internal.auth;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.pki.internal.PemKeys;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ExecConfig;
import io.fabric8.kubernetes.client.OAuthTokenProvider;
import java.io.ByteArrayOutputStream;
import java.io.Console;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A kubeconfig's credential plugin, run as client-go runs it. What it prints on standard output is a secret, and is
 * never quoted. It is also the token provider of the fabric8 configuration, which spares that its own way of running
 * it.
 */
final class ExecPlugin implements OAuthTokenProvider {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final Duration INTERACTIVE_TIMEOUT = Duration.ofMinutes(10);
    private static final Duration LONGEST_MARGIN = Duration.ofMinutes(1);
    private static final Duration FAILURE_MEMORY = Duration.ofSeconds(1);
    private static final Duration POLL = Duration.ofMillis(5);
    private static final int MAX_OUTPUT = 1 << 20;

    /** {@code certificate} and {@code key} are PEM, and like {@code token} empty if not given. */
    record Credential(String token, String certificate, String key, Instant renewAt, Instant expiresAt) {
        @Override
        public String toString() {
            return "Credential[withheld]";
        }
    }

    private final ExecConfig exec;
    private final Path directory;
    private final Supplier<JsonNode> clusterInfo;
    private final Clock clock;
    private final Duration timeout;
    private final ReentrantLock running = new ReentrantLock();
    private volatile @Nullable Credential current;

    @GuardedBy("running")
    private @Nullable IOException failure;

    @GuardedBy("running")
    private long failedAt;

    /** @param directory the kubeconfig's, to which a relative command is relative */
    ExecPlugin(ExecConfig exec, Path directory, Supplier<JsonNode> clusterInfo, Clock clock) {
        this(exec, directory, clusterInfo, clock, TIMEOUT);
    }

    ExecPlugin(ExecConfig exec, Path directory, Supplier<JsonNode> clusterInfo, Clock clock, Duration timeout) {
        this.exec = exec;
        this.directory = directory;
        this.clusterInfo = clusterInfo;
        this.clock = clock;
        this.timeout = timeout;
    }

    @Override
    public @Nullable String getToken() {
        try {
            String token = get().token();
            return token.isEmpty() ? null : token;
        } catch (IOException e) {
            throw new UncheckedIOException(Text.of(e), e);
        }
    }

    /** A credential that has not expired. */
    Credential get() throws IOException {
        Credential known = current;
        return known != null && clock.now().isBefore(known.expiresAt()) ? known : replace(known);
    }

    /** Runs the plugin, unless another thread has replaced this credential meanwhile. */
    Credential replace(@Nullable Credential old) throws IOException {
        try {
            running.lockInterruptibly();
        } catch (InterruptedException e) {
            throw interrupted();
        }
        try {
            Credential known = current;
            if (known != null && !known.equals(old)) {
                return known;
            }
            if (failure != null && clock.since(failedAt).compareTo(FAILURE_MEMORY) < 0) {
                throw failure;
            }
            try {
                Credential next = parse(run());
                current = next;
                return next;
            } catch (IOException e) {
                failure = Thread.currentThread().isInterrupted() ? null : e;
                failedAt = clock.nanos();
                throw e;
            }
        } finally {
            running.unlock();
        }
    }

    /** A path, or a name to look for in PATH. */
    String command() {
        String command = requireNonNullElse(exec.getCommand(), "");
        return command.contains("/") || command.contains(File.separator)
                ? directory.resolve(command).toString()
                : command;
    }

    private byte[] run() throws IOException {
        String command = requireNonNullElse(exec.getCommand(), "");
        boolean interactive = !"Never".equals(exec.getInteractiveMode()) && hasTerminal();
        if (command.isEmpty() || exec.getApiVersion() == null) {
            throw failed("needs a command and an apiVersion in the kubeconfig");
        }
        if ("Always".equals(exec.getInteractiveMode()) && !interactive) {
            throw failed("has interactiveMode Always, and standard input is not a terminal");
        }
        List<String> words = new ArrayList<>(List.of(command()));
        words.addAll(exec.getArgs());
        var builder = new ProcessBuilder(words);
        exec.getEnv().forEach(variable -> builder.environment().put(variable.getName(), variable.getValue()));
        builder.environment().put("KUBERNETES_EXEC_INFO", info(interactive));
        if (interactive) {
            builder.redirectInput(ProcessBuilder.Redirect.INHERIT).redirectError(ProcessBuilder.Redirect.INHERIT);
        }
        Process process;
        try {
            process = builder.start();
        } catch (IOException e) {
            throw failed("cannot be started (" + Text.of(requireNonNullElse(e.getCause(), e)) + ")"
                    + (exec.getInstallHint() == null ? "" : ". " + exec.getInstallHint()));
        }
        try {
            process.getOutputStream().close();
            return collect(process, interactive ? INTERACTIVE_TIMEOUT : timeout);
        } catch (InterruptedException e) {
            throw interrupted();
        } finally {
            if (process.isAlive()) {
                process.descendants().forEach(ProcessHandle::destroyForcibly);
            }
            process.destroyForcibly();
        }
    }

    /** By polling, as a blocked read of a pipe heeds neither a deadline nor an interrupt. */
    private byte[] collect(Process process, Duration limit) throws IOException, InterruptedException {
        var output = new ByteArrayOutputStream();
        Deadline deadline = Deadline.after(clock, limit);
        for (boolean alive = true; alive; ) {
            alive = process.isAlive();
            output.write(
                    process.getInputStream().readNBytes(process.getInputStream().available()));
            System.err.write(
                    process.getErrorStream().readNBytes(process.getErrorStream().available()));
            if (output.size() > MAX_OUTPUT) {
                throw failed("printed more than the limit of 1 MiB");
            }
            if (alive && deadline.hasPassed()) {
                throw failed("did not finish within " + limit.toSeconds() + " s");
            }
            clock.sleep(alive ? POLL : Duration.ZERO);
        }
        if (process.exitValue() != 0) {
            throw failed("failed with exit code " + process.exitValue());
        }
        return output.toByteArray();
    }

    private String info(boolean interactive) {
        ObjectNode info = Json.object().put("kind", "ExecCredential").put("apiVersion", exec.getApiVersion());
        ObjectNode spec = info.putObject("spec");
        if (Boolean.TRUE.equals(exec.getProvideClusterInfo())) {
            spec.set("cluster", clusterInfo.get());
        }
        spec.put("interactive", interactive);
        return Json.text(info);
    }

    private Credential parse(byte[] output) throws IOException {
        JsonNode answer;
        try {
            answer = Json.tree(output);
        } catch (JacksonException e) {
            throw failed("printed something other than an ExecCredential in JSON");
        }
        if (!answer.path("apiVersion").asString("").equals(exec.getApiVersion())) {
            throw failed("did not answer with an ExecCredential of " + exec.getApiVersion()
                    + ", as the kubeconfig says it would");
        }
        JsonNode status = answer.path("status");
        String token = status.path("token").asString("").strip();
        String certificate = status.path("clientCertificateData").asString("");
        String key = status.path("clientKeyData").asString("");
        if (certificate.isEmpty() != key.isEmpty() || (token.isEmpty() && key.isEmpty())) {
            throw failed("gave neither a token, nor a certificate with its key");
        }
        Instant expiry = expiry(status.path("expirationTimestamp").asString(""), certificate);
        Instant now = clock.now();
        return new Credential(
                token,
                certificate,
                key,
                expiry.equals(Instant.MAX) || expiry.isBefore(now)
                        ? expiry
                        : expiry.minus(Backoff.shorter(
                                LONGEST_MARGIN, Duration.between(now, expiry).dividedBy(4))),
                expiry);
    }

    private Instant expiry(String timestamp, String certificate) throws IOException {
        try {
            Instant stated = timestamp.isEmpty()
                    ? Instant.MAX
                    : OffsetDateTime.parse(timestamp).toInstant();
            Instant valid = certificate.isEmpty()
                    ? Instant.MAX
                    : PemKeys.certificates(certificate)[0].getNotAfter().toInstant();
            return stated.isBefore(valid) ? stated : valid;
        } catch (DateTimeParseException | GeneralSecurityException e) {
            throw failed("gave an expirationTimestamp or a certificate that cannot be read");
        }
    }

    /** The console is null as soon as standard output is piped, so Linux is asked about standard input alone. */
    private static boolean hasTerminal() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/0")).toString().matches("/dev/(pts/|tty).*");
        } catch (IOException | UnsupportedOperationException notLinux) {
            return hasConsole();
        }
    }

    /** From Java 22 to 24 there is a console even without a terminal, and only isTerminal tells. */
    private static boolean hasConsole() {
        Optional<Console> console = Optional.ofNullable(System.console());
        try {
            return console.isPresent()
                    && (boolean) Console.class.getMethod("isTerminal").invoke(console.get());
        } catch (ReflectiveOperationException beforeJava22) {
            return true;
        }
    }

    private IOException failed(String what) {
        return new IOException("the credential plugin '" + exec.getCommand() + "' " + what);
    }

    private IOException interrupted() {
        Thread.currentThread().interrupt();
        return failed("was interrupted");
    }
}
