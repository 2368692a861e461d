package dev.watchkeeper.controlplane;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.controlplane.internal.Binaries;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** The files, ports and command lines of one control plane. */
final class Launcher {
    private static final String WORKLOAD_CONTROLLERS =
            "deployment,replicaset,statefulset,daemonset,job,cronjob,ttl-after-finished,disruption,endpoint,endpointslice,persistentvolume-binder,pvc-protection,pv-protection";

    final Binaries binaries;
    final Path directory;
    final Path etcdData;
    final Authority authority = new Authority();
    final Identity serving =
            authority.issue("CN=watchkeeper-control-plane,O=system:masters", List.of("127.0.0.1", "localhost"));
    final String adminToken = UUID.randomUUID().toString();
    final String server;
    private final List<Integer> ports = Child.freePorts(3);
    private final String etcd = "https://127.0.0.1:" + ports.get(1);
    private final SSLSocketFactory tls = serving.tls(authority.certificate()).getSocketFactory();

    Launcher(Binaries binaries, Path directory, Path etcdData) throws IOException {
        this.binaries = binaries;
        this.directory = directory;
        this.etcdData = etcdData;
        this.server = "https://127.0.0.1:" + ports.get(0);
        Files.writeString(directory.resolve("ca.crt"), authority.certificate());
        Files.writeString(directory.resolve("tls.crt"), serving.certificate());
        Files.writeString(directory.resolve("tls.key"), serving.key());
        Files.writeString(directory.resolve("tokens.csv"), adminToken + ",admin,admin,system:masters\n");
    }

    Child startEtcd() throws IOException, InterruptedException {
        String peer = "https://127.0.0.1:" + ports.get(2);
        List<String> command = new ArrayList<>(List.of(
                binaries.etcd().toString(),
                "--data-dir=" + etcdData,
                "--listen-client-urls=" + etcd,
                "--advertise-client-urls=" + etcd,
                "--listen-peer-urls=" + peer,
                "--initial-advertise-peer-urls=" + peer,
                "--initial-cluster=default=" + peer,
                "--heartbeat-interval=20",
                "--election-timeout=100",
                "--unsafe-no-fsync",
                "--" + progressFlag() + "=1s"));
        for (String side : List.of("--", "--peer-")) {
            command.addAll(List.of(
                    side + "cert-file=" + file("tls.crt"),
                    side + "key-file=" + file("tls.key"),
                    side + "trusted-ca-file=" + file("ca.crt"),
                    side + "client-cert-auth"));
        }
        return start("etcd", command, "TERM", etcd + "/health");
    }

    /** The flag makes idle watches' bookmarks advance; newer versions dropped its prefix. */
    private String progressFlag() throws IOException {
        String flag = "watch-progress-notify-interval";
        Process help = new ProcessBuilder(binaries.etcd().toString(), "--help")
                .redirectErrorStream(true)
                .start();
        return new String(help.getInputStream().readAllBytes(), UTF_8).contains("--" + flag)
                ? flag
                : "experimental-" + flag;
    }

    Child startApiServer(List<String> flags) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                binaries.apiServer().toString(),
                "--etcd-servers=" + etcd,
                "--etcd-cafile=" + file("ca.crt"),
                "--etcd-certfile=" + file("tls.crt"),
                "--etcd-keyfile=" + file("tls.key"),
                "--secure-port=" + ports.get(0),
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--tls-cert-file=" + file("tls.crt"),
                "--tls-private-key-file=" + file("tls.key"),
                "--client-ca-file=" + file("ca.crt"),
                "--token-auth-file=" + file("tokens.csv"),
                "--authorization-mode=RBAC",
                "--allow-privileged=true",
                "--service-account-key-file=" + file("tls.crt"),
                "--service-account-signing-key-file=" + file("tls.key"),
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-cluster-ip-range=10.96.0.0/16"));
        if (flags.stream().noneMatch(flag -> flag.matches("--enable-admission-plugins=.*ServiceAccount.*"))) {
            command.add("--disable-admission-plugins=ServiceAccount");
        }
        command.addAll(flags);
        // SIGTERM would wait a minute for open watches.
        return start("kube-apiserver", command, "KILL", server + "/readyz", server + "/api/v1/namespaces/default");
    }

    Child startControllerManager(Path binary, Path kubeconfig, boolean workloads)
            throws IOException, InterruptedException {
        return startClient(
                "kube-controller-manager",
                binary,
                kubeconfig,
                "--controllers=garbagecollector,namespace" + (workloads ? "," + WORKLOAD_CONTROLLERS : ""),
                "--pvclaimbinder-sync-period=1s");
    }

    Child startScheduler(Path binary, Path kubeconfig) throws IOException, InterruptedException {
        return startClient("kube-scheduler", binary, kubeconfig);
    }

    private Child startClient(String name, Path binary, Path kubeconfig, String... flags)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                binary.toString(),
                "--kubeconfig=" + kubeconfig,
                "--kube-api-qps=200",
                "--kube-api-burst=400",
                "--leader-elect=false",
                "--secure-port=0"));
        command.addAll(List.of(flags));
        return start(name, command, "KILL");
    }

    /**
     * Before 3.5.18, etcd drops a delete at the very revision of a compaction without telling the watch that resumes
     * there. So if the last revision wrote no key, the compaction is at one that does.
     */
    void compactEtcd() throws IOException {
        Object revision = revisionOf(askEtcd("range", "{\"key\":\"AA==\"}"));
        String written = "{\"key\":\"AA==\",\"range_end\":\"AA==\",\"keys_only\":true,\"revision\":" + revision
                + ",\"min_mod_revision\":" + revision + "}";
        if (!askEtcd("range", written).containsKey("kvs")) {
            revision = revisionOf(askEtcd("put", "{\"key\":\"AQ==\"}"));
        }
        askEtcd("compaction", "{\"physical\":true,\"revision\":" + revision + "}");
    }

    private Map<?, ?> askEtcd(String operation, String request) throws IOException {
        return new KubernetesSerialization()
                .unmarshal(new ByteArrayInputStream(call(etcd + "/v3/kv/" + operation, request)), Map.class);
    }

    private static Object revisionOf(Map<?, ?> answer) {
        return requireNonNull(((Map<?, ?>) requireNonNull(answer.get("header"))).get("revision"));
    }

    private Child start(String name, List<String> command, String signal, String... readyUrls)
            throws IOException, InterruptedException {
        Child child = Child.start(command, signal, directory.resolve(name + ".log"));
        try {
            child.awaitReady(name, () -> Arrays.stream(readyUrls).allMatch(this::answers));
            return child;
        } catch (IOException | InterruptedException e) {
            child.close();
            throw e;
        }
    }

    private boolean answers(String url) {
        try {
            call(url, null);
            return true;
        } catch (IOException notYet) {
            return false;
        }
    }

    private byte[] call(String url, @Nullable String body) throws IOException {
        var connection = (HttpsURLConnection) URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
        connection.setSSLSocketFactory(tls);
        connection.setConnectTimeout(2_000);
        connection.setReadTimeout(20_000);
        connection.setRequestProperty("Connection", "close");

        if (body != null) {
            connection.setDoOutput(true);
            connection.getOutputStream().write(body.getBytes(UTF_8));
        }
        try (InputStream in = connection.getInputStream()) {
            return in.readAllBytes();
        } finally {
            connection.disconnect();
        }
    }

    private Path file(String name) {
        return directory.resolve(name);
    }
}
