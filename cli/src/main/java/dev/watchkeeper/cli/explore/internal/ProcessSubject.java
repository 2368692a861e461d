package dev.watchkeeper.cli.explore.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.testkit.internal.run.Front;
import dev.watchkeeper.testkit.internal.run.Subject;
import io.fabric8.kubernetes.client.Config;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An operator that is a command. Each life gets a kubeconfig that leads to the {@link HttpsFront}, and no other. */
final class ProcessSubject implements Subject, Closeable {
    /** The operator cannot be explored at all. */
    static final class NotStarted extends IllegalStateException {
        private static final long serialVersionUID = 1L;

        NotStarted(String message) {
            super(message);
        }
    }

    private static final String TOKEN = "token-of-this-life";

    final Patience patience = new Patience();
    private final List<String> command;
    private final String namespace;
    private final Set<String> ownerKinds;
    private final Path directory = Files.createTempDirectory("watchkeeper-explore-");
    private final Closeable remover = Child.removeAtEnd(directory);
    private final Path home = directory.resolve("home");
    private final HttpsFront https;
    private final String kubeconfig;
    private final @Nullable Path keptLog;

    /** {@code keptLog} gets the output of every life. */
    ProcessSubject(
            ControlPlane plane, List<String> command, String namespace, Set<String> ownerKinds, @Nullable Path keptLog)
            throws IOException {
        // In a process group of its own, helpers that have left their parent can be ended too.
        this.command = Stream.concat(
                        Stream.of("/usr/bin/setsid").filter(path -> Files.isExecutable(Path.of(path))),
                        command.stream())
                .toList();
        this.namespace = namespace;
        this.ownerKinds = ownerKinds;
        this.keptLog = keptLog;
        https = new HttpsFront(plane.tls());
        Config config = plane.config();
        config.setMasterUrl(https.url());
        config.setOauthToken(TOKEN);
        config.setNamespace(namespace);
        kubeconfig = Files.readString(plane.kubeconfig(config));
        makeHome();
        // controller-runtime does not start without them if the operator has webhooks.
        Path certificates = Files.createDirectories(directory.resolve("tmp/k8s-webhook-server/serving-certs"));
        Identity identity = Authority.selfSigned(Instant.now());
        Files.writeString(certificates.resolve("tls.crt"), identity.certificate());
        Files.writeString(certificates.resolve("tls.key"), identity.key());
    }

    /**
     * Some operators read {@code ~/.kube/config} whatever {@code KUBECONFIG} says. All else in the home stays in reach.
     */
    private void makeHome() throws IOException {
        Files.createDirectories(home.resolve(".kube"));
        Path real = Path.of(requireNonNullElse(System.getenv("HOME"), "/nonexistent"))
                .toAbsolutePath();
        for (String name : requireNonNullElse(real.toFile().list(), new String[0])) {
            if (!name.equals(".kube")) {
                Files.createSymbolicLink(home.resolve(name), real.resolve(name));
            }
        }
    }

    Set<String> ownerKinds() {
        return ownerKinds;
    }

    @Override
    public Optional<String> namespaceOfProcess() {
        return Optional.of(namespace);
    }

    @Override
    public Life start(Front front, CrashTest.Run run) {
        try {
            var log = new OperatorLog(Files.writeString(directory.resolve("output"), ""));
            var traffic = new Traffic(front, log::noteWrite);
            String file = Files.writeString(home.resolve(".kube/config"), kubeconfig.replace(TOKEN, traffic.token))
                    .toString();
            ProcessBuilder process = Child.guarded(new ProcessBuilder(command), "KILL")
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.appendTo(log.file.toFile()));
            Map<String, String> environment = process.environment();
            environment.keySet().removeIf(name -> name.matches("KUBERNETES_.*|(?i:(https?|all)_proxy)"));
            environment.putAll(Map.of(
                    "KUBECONFIG",
                    file,
                    "KUBE_CONFIG",
                    file,
                    "HOME",
                    home.toString(),
                    "TMPDIR",
                    directory.resolve("tmp").toString()));
            Stream.of("POD_NAMESPACE", "OPERATOR_NAMESPACE", "WATCH_NAMESPACE")
                    .forEach(name -> environment.putIfAbsent(name, namespace));
            https.serve(traffic);
            return new OperatorProcess(this, front, traffic, log, process.start());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void ended(OperatorLog log) {
        https.serve(null);
        if (keptLog != null) {
            try (OutputStream out =
                    Files.newOutputStream(keptLog, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
                Files.copy(log.file, out);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    @Override
    public void close() throws IOException {
        https.close();
        remover.close();
    }
}
