package dev.watchkeeper.controlplane;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.controlplane.internal.Binaries;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.controlplane.internal.EnvtestArchive;
import dev.watchkeeper.pki.internal.Identity;
import io.fabric8.kubernetes.api.model.APIResourceList;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionVersion;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import javax.net.ssl.SSLContext;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.file.PathUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A real etcd and kube-apiserver on free loopback ports, with TLS, random credentials and RBAC. No process outlives
 * {@link #close()} or the JVM. Pods stay Pending, unless it is built {@link Builder#withWorkloads() with workloads}.
 *
 * <p>Needs Linux or macOS. Failures are {@link UncheckedIOException}s that say what to do.
 */
public final class ControlPlane implements AutoCloseable {
    private final Launcher launcher;
    private final Closeable remover;
    private final List<String> flags;
    private final Path kubeconfig;
    private final KubernetesClient client;
    private @Nullable Child etcd;
    private @Nullable Child apiServer;
    private @Nullable Child controllerManager;
    private @Nullable Child scheduler;
    private @Nullable SimulatedNodes nodes;

    private ControlPlane(Builder options, Binaries binaries) throws IOException {
        Path directory = Files.createTempDirectory("watchkeeper-control-plane-");
        remover = Child.removeAtEnd(directory);
        launcher = new Launcher(binaries, directory, requireNonNullElse(options.etcdData, directory.resolve("etcd")));
        flags = List.copyOf(options.flags);
        kubeconfig = kubeconfig(config());
        client = new KubernetesClientBuilder().withConfig(config()).build();
    }

    /** Starts a control plane with the default options. */
    public static ControlPlane start() {
        return builder().start();
    }

    /** Options for a control plane, which {@link Builder#start()} then starts. */
    public static Builder builder() {
        return new Builder();
    }

    /** The options of a control plane. */
    public static final class Builder {
        private final List<String> flags = new ArrayList<>();
        private final List<Consumer<ControlPlane>> crds = new ArrayList<>();
        private Consumer<String> progress = LoggerFactory.getLogger(ControlPlane.class)::info;
        private @Nullable Path etcdData;
        private boolean controllerManager = true;
        private boolean workloads;

        private Builder() {}

        /** Adds flags for kube-apiserver, such as {@code --watch-cache=false}. */
        public Builder apiServerFlags(String... more) {
            flags.addAll(List.of(more));
            return this;
        }

        /** Installs a CRD before the garbage collector starts, which otherwise takes 40 s to notice it. */
        public Builder crd(URL yaml) {
            crds.add(plane -> plane.installCrd(yaml));
            return this;
        }

        /** The same for a CRD that has been read. */
        public Builder crd(CustomResourceDefinition crd) {
            crds.add(plane -> plane.installCrd(crd));
            return this;
        }

        /** Keeps etcd's data in a directory that survives the control plane. */
        public Builder etcdData(Path directory) {
            etcdData = directory.toAbsolutePath();
            return this;
        }

        /** Leaves out kube-controller-manager, which otherwise collects garbage and namespaces where it is present. */
        public Builder withoutControllerManager() {
            controllerManager = false;
            return this;
        }

        /**
         * Also runs the scheduler and the workload controllers, with three simulated nodes: Deployments roll out,
         * claims get volumes and Jobs complete. No container runs.
         */
        public Builder withWorkloads() {
            workloads = true;
            return this;
        }

        /** Receives a line for each slow step. They are logged by default. */
        public Builder progress(Consumer<String> listener) {
            progress = listener;
            return this;
        }

        /** Finds or installs the programs, starts them, and returns when the API server is ready. */
        public ControlPlane start() {
            if (workloads && !controllerManager) {
                throw new IllegalStateException(
                        "withWorkloads() needs the controller manager, which withoutControllerManager() leaves out");
            }
            ControlPlane plane =
                    io(() -> new ControlPlane(this, Binaries.find(System.getenv(), EnvtestArchive.OFFICIAL, progress)));
            try {
                progress.accept("Starting etcd and kube-apiserver on " + plane.launcher.server);
                plane.startApiServer();
                crds.forEach(install -> install.accept(plane));
                if (workloads) {
                    plane.startWorkloads();
                } else if (controllerManager) {
                    plane.startControllerManager();
                }
                return plane;
            } catch (RuntimeException e) {
                plane.close();
                throw e;
            }
        }
    }

    /** A new configuration with an administrator's token. It takes nothing from the environment. */
    public Config config() {
        Config config = Config.empty();
        config.setMasterUrl(launcher.server + "/");
        config.setCaCertData(base64(launcher.authority.certificate()));
        config.setOauthToken(launcher.adminToken);
        config.setNamespace("default");
        config.setHttp2Disable(true);
        return config;
    }

    /** A new configuration with a client certificate for {@code user}, who may do what RBAC grants. */
    public Config config(String user) {
        Identity identity = launcher.authority.issue("CN=" + user, List.of());
        Config config = config();
        config.setOauthToken(null);
        config.setClientCertData(base64(identity.certificate()));
        config.setClientKeyData(base64(identity.key()));
        config.setClientKeyAlgo("RSA");
        return config;
    }

    /** The administrator's kubeconfig file. */
    public Path kubeconfig() {
        return kubeconfig;
    }

    /**
     * Writes a configuration's server, namespace and credentials to a new kubeconfig file, removed with the control
     * plane.
     */
    public Path kubeconfig(Config config) {
        String user = config.getOauthToken() != null
                ? "token: " + config.getOauthToken()
                : "client-certificate-data: " + config.getClientCertData() + "\n    client-key-data: "
                        + config.getClientKeyData();
        return io(() ->
                Files.writeString(Files.createTempFile(launcher.directory, "kubeconfig-", ".yaml"), """
    apiVersion: v1
    kind: Config
    current-context: watchkeeper
    contexts:
    - name: watchkeeper
      context: {cluster: watchkeeper, user: watchkeeper, namespace: "%s"}
    clusters:
    - name: watchkeeper
      cluster:
        server: %s
        certificate-authority-data: %s
    users:
    - name: watchkeeper
      user:
        %s
    """.formatted(
                                requireNonNullElse(config.getNamespace(), "default"),
                                config.getMasterUrl().replaceFirst("/$", ""),
                                config.getCaCertData(),
                                user)));
    }

    /** An administrator's client, closed with the control plane. */
    public KubernetesClient client() {
        return client;
    }

    /** The kubectl that came with the other programs, if one did. */
    public Optional<Path> kubectl() {
        return launcher.binaries.kubectl();
    }

    /** A TLS context that presents the API server's certificate, for a proxy in front of it. */
    public SSLContext tls() {
        return launcher.serving.tls(launcher.authority.certificate());
    }

    /** Installs the CRD in a YAML file and waits until its kind is served. */
    public void installCrd(URL yaml) {
        installCrd(io(() -> {
            try (InputStream in = yaml.openStream()) {
                return client.getKubernetesSerialization().unmarshal(in, CustomResourceDefinition.class);
            }
        }));
    }

    /** Installs or changes a CRD and waits until its kind is served. */
    public void installCrd(CustomResourceDefinition crd) {
        client.resource(forThisServer(crd)).forceConflicts().serverSideApply();
        io(() -> {
            for (int attempt = 0; attempt < 1500; attempt++) {
                if (crd.getSpec().getVersions().stream()
                        .filter(CustomResourceDefinitionVersion::getServed)
                        .allMatch(version -> serves(crd, version.getName()))) {
                    return crd;
                }
                Thread.sleep(20);
            }
            throw new IOException("the CRD " + crd.getMetadata().getName() + " was not served within 30 s");
        });
    }

    /** Before 1.30 a server refuses selectable fields, and one such CRD on the class path would fail every test. */
    private CustomResourceDefinition forThisServer(CustomResourceDefinition crd) {
        CustomResourceDefinition copy = crd.edit().build();
        if (Integer.parseInt(client.getKubernetesVersion().getMinor().replaceFirst("\\D.*", "")) < 30) {
            copy.getSpec().getVersions().forEach(version -> version.setSelectableFields(null));
        }
        return copy;
    }

    private boolean serves(CustomResourceDefinition crd, String version) {
        APIResourceList served = client.getApiResources(crd.getSpec().getGroup() + "/" + version);
        return served != null
                && served.getResources().stream()
                        .anyMatch(resource -> resource.getName()
                                .equals(crd.getSpec().getNames().getPlural()));
    }

    /** Kills the API server, as a crash would. */
    public synchronized void stopApiServer() {
        stop(apiServer);
        apiServer = null;
    }

    /** Starts the API server again on the same port, and waits until it is ready. */
    public synchronized void startApiServer() {
        if (etcd == null) {
            etcd = io(launcher::startEtcd);
        }
        if (apiServer == null) {
            apiServer = io(() -> launcher.startApiServer(flags));
        }
    }

    /** Kills the API server and starts it again. */
    public synchronized void restartApiServer() {
        stopApiServer();
        startApiServer();
    }

    /** Drops etcd's history. Watches that the API server does not serve from its cache can then no longer resume. */
    public void compactEtcd() {
        io(() -> {
            launcher.compactEtcd();
            return this;
        });
    }

    /** Stops everything, copies etcd's data to {@code backup}, and starts again. */
    public void backUpEtcd(Path backup) {
        copyWhileStopped(launcher.etcdData, backup);
    }

    /** Takes the cluster back in time, to what {@link #backUpEtcd} saved. */
    public void restoreEtcd(Path backup) {
        copyWhileStopped(backup, launcher.etcdData);
    }

    private synchronized void copyWhileStopped(Path from, Path to) {
        stopApiServer();
        stop(etcd);
        etcd = null;
        io(() -> {
            FileUtils.deleteDirectory(to.toFile());
            PathUtils.copyDirectory(from, to, StandardCopyOption.COPY_ATTRIBUTES);
            return to;
        });
        startApiServer();
    }

    private synchronized void startControllerManager() {
        launcher.binaries
                .controllerManager()
                .ifPresent(binary ->
                        controllerManager = io(() -> launcher.startControllerManager(binary, kubeconfig, false)));
    }

    private synchronized void startWorkloads() {
        Path manager = launcher.binaries.controllerManager().orElseThrow(() -> missing("kube-controller-manager"));
        Path binary = launcher.binaries.scheduler().orElseThrow(() -> missing("kube-scheduler"));
        nodes = new SimulatedNodes(client);
        controllerManager = io(() -> launcher.startControllerManager(manager, kubeconfig, true));
        scheduler = io(() -> launcher.startScheduler(binary, kubeconfig));
    }

    private UncheckedIOException missing(String program) {
        String message = "workloads need " + program + " beside " + launcher.binaries.apiServer()
                + "; conda-forge's kubernetes-server has it. Without it, use TestCluster.markReady";
        return new UncheckedIOException(message, new IOException(message));
    }

    /**
     * Makes some Pods, present and future, behave in a way until the result is closed. The newest rule counts. A Pod
     * that has ended stays so.
     *
     * @throws IllegalStateException unless built {@link Builder#withWorkloads() with workloads}
     */
    public synchronized Closeable simulate(Predicate<Pod> pods, PodBehavior behavior) {
        if (nodes == null) {
            throw new IllegalStateException(
                    "this control plane runs no Pods: build it withWorkloads(), or annotate the test @WithWorkloads");
        }
        return nodes.add(pods, behavior);
    }

    @Override
    public synchronized void close() {
        if (nodes != null) {
            nodes.close();
        }
        client.close();
        stop(scheduler);
        stop(controllerManager);
        stopApiServer();
        stop(etcd);
        io(() -> {
            remover.close();
            return this;
        });
    }

    private static void stop(@Nullable Child child) {
        if (child != null) {
            child.close();
        }
    }

    private static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
    }

    private interface Step<T> {
        T run() throws IOException, InterruptedException;
    }

    private static <T> T io(Step<T> step) {
        try {
            return step.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new UncheckedIOException(new InterruptedIOException("interrupted while running the control plane"));
        }
    }
}
