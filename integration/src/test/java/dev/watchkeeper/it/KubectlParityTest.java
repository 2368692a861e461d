package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.authentication.SelfSubjectReview;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Each kubeconfig is tried with the real kubectl and with us, and the server must take both for the same user. */
class KubectlParityTest extends ClusterTest {
    private static final String V1 = "client.authentication.k8s.io/v1";

    @TempDir
    Path directory;

    private Path write(String user, String clusterLine) throws IOException {
        return Files.writeString(
                directory.resolve("config"),
                Files.readString(kubeconfig())
                        .replaceFirst("token: .*", Matcher.quoteReplacement(user))
                        .replace("    server:", "    " + clusterLine + "\n    server:"));
    }

    private String token() {
        return "token: " + cluster.config().getOauthToken();
    }

    private Spawned kubectl(Path config) throws IOException {
        Path review = Files.writeString(
                directory.resolve("review.json"),
                "{\"apiVersion\":\"authentication.k8s.io/v1\",\"kind\":\"SelfSubjectReview\"}");
        return cluster.closing(new Spawned(List.of(
                required(cluster.controlPlane().kubectl(), "kubectl"),
                "--kubeconfig=" + config,
                "create",
                "--raw",
                "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                "-f",
                review)));
    }

    private Client client(Path config) {
        return manager(options -> options.cluster(Cluster.fromKubeconfig(config, null)))
                .client();
    }

    private static JsonNode whoAmI(Client client) {
        return Json.treeOf(client.create(new SelfSubjectReview()).getStatus().getUserInfo());
    }

    private JsonNode assertSameUser(Path config) throws IOException {
        JsonNode theirs = Json.tree(kubectl(config).output().getBytes(UTF_8)).at("/status/userInfo");
        assertThat(whoAmI(client(config))).isEqualTo(theirs);
        return theirs;
    }

    private String plugin(String script, String more) throws IOException {
        assertThat(Files.writeString(directory.resolve("plugin"), "#!/bin/sh\ncd '" + directory + "'\n" + script + "\n")
                        .toFile()
                        .setExecutable(true))
                .isTrue();
        return "exec: {apiVersion: " + V1 + ", interactiveMode: Never, command: ./plugin, " + more + "}";
    }

    private void issue(Map<String, String> status) throws IOException {
        Files.move(
                Files.write(
                        directory.resolve("next"),
                        Json.bytes(Map.of("apiVersion", V1, "kind", "ExecCredential", "status", status))),
                directory.resolve("credential"),
                java.nio.file.StandardCopyOption.ATOMIC_MOVE);
    }

    private void sh(String line) {
        new Spawned(List.of("sh", "-c", "cd '" + directory + "' && " + line)).output();
    }

    @Test
    void aPluginGetsItsArgumentsUntouchedAndIsToldWhatKubectlTellsIt() throws IOException {
        issue(Map.of("token", cluster.config().getOauthToken()));
        assertSameUser(write(
                plugin(
                        "echo noise >&2; echo \"$KUBERNETES_EXEC_INFO\" >> info; [ \"$1$V\" = 'pa$word & \"x\"v' ] && cat credential",
                        "provideClusterInfo: true, args: ['pa$word & \"x\"'], env: [{name: V, value: v}]"),
                "extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: mine}}]"));
        // kubectl ends the variable with a line break.
        List<JsonNode> told = Files.readAllLines(directory.resolve("info")).stream()
                .filter(line -> !line.isEmpty())
                .map(line -> Json.tree(line.getBytes(UTF_8)))
                .toList();
        assertThat(told).hasSizeGreaterThan(1).containsOnly(told.get(0));
        Files.delete(directory.resolve("info"));
        whoAmI(client(directory.resolve("config")));
        assertThat(Files.readAllLines(directory.resolve("info")))
                .as("one run serves both loading and the request")
                .hasSize(1);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "cat credential; exit 3|exit code 3",
                "echo x; cat credential|something other than",
                "sed s,io/v1,io/v1beta1, credential|did not answer with",
                "rm plugin; exit 1|get it here"
            })
    void aPluginThatFailsIsAnErrorThatSaysSoWithoutItsOutput(String script, String complaint) throws IOException {
        issue(Map.of("token", cluster.config().getOauthToken()));
        Path config = write(plugin(script, "installHint: get it here"), "");
        assertThat(kubectl(config).exit()).isNotZero();
        assertThatThrownBy(() -> whoAmI(client(config)))
                .hasMessageContainingAll("credential plugin './plugin'", complaint)
                .hasStackTraceContaining("plugin")
                .satisfies(e -> assertThat(e + " " + e.getCause())
                        .doesNotContain(cluster.config().getOauthToken()));
    }

    @Test
    void aPluginCanAskQuestionsAtATerminal() throws IOException {
        issue(Map.of("token", cluster.config().getOauthToken()));
        Path config = write(
                plugin(
                                "echo \"$KUBERNETES_EXEC_INFO\" | grep -q 'interactive\":true' && echo Password: >&2 && read word && [ $word = sesame ] && cat credential",
                                "")
                        .replace("Never", "Always"),
                "");
        assertThatThrownBy(() -> whoAmI(client(config))).hasMessageContaining("not a terminal");
        String command = Spawned.javaCommand(Main.class).stream()
                .map(word -> "'" + word + "'")
                .collect(Collectors.joining(" "));
        Spawned terminal = cluster.closing(new Spawned(List.of(
                program("script"), "-qec", command + " watch cm --until-synced --kubeconfig " + config, "/dev/null")));
        terminal.awaitOutput("Password:");
        terminal.process.getOutputStream().write("sesame\n".getBytes(UTF_8));
        terminal.process.getOutputStream().flush();
        terminal.awaitOutput("SYNCED");
    }

    @Test
    void aTokenIsRenewedBeforeItExpiresAndAListSurvivesOneThatIsRefused() throws Exception {
        issue(Map.of("token", "revoked"));
        Path config = write(plugin("cat credential", ""), "");
        Client client = client(config);
        issue(Map.of(
                "token",
                cluster.config().getOauthToken(),
                "expirationTimestamp",
                Instant.now().plusSeconds(6).toString()));
        assertThat(client.fetchAll(ConfigMap.class, cluster.namespace(), Selector.everything()))
                .isEmpty();
        issue(Map.of("token", cluster.configWith(List.of()).getOauthToken()));
        await().until(() -> whoAmI(client).path("username").asString().startsWith("system:serviceaccount"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "genrsa -traditional 2048",
                "genpkey -algorithm RSA",
                "ecparam -name prime256v1 -genkey",
                "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384",
                "genpkey -algorithm ed25519"
            })
    void everyKeyWorksInAFileInlineAndFromAPlugin(String generator) throws IOException {
        program("openssl");
        // The API server rereads its client authorities, so one of ours can join them.
        sh(
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ca.key -out ca.crt -subj /CN="
                        + cluster.namespace()
                        + " && cat ca.crt >> '" + kubeconfig().resolveSibling("ca.crt") + "' && openssl " + generator
                        + " > key"
                        + " && openssl req -new -key key -subj /CN=jane | openssl x509 -req -CA ca.crt -CAkey ca.key -set_serial 1 -out crt");
        String certificate = Files.readString(directory.resolve("crt"));
        String key = Files.readString(directory.resolve("key"));
        issue(Map.of("clientCertificateData", certificate, "clientKeyData", key));
        UnaryOperator<String> inline = pem ->
                Base64.getEncoder().encodeToString(pem.replace("\n", "\r\n").getBytes(UTF_8));
        for (String user : List.of(
                "{client-certificate: crt, client-key: key}",
                plugin("cat credential", ""),
                "{client-certificate-data: " + inline.apply(certificate) + ", client-key-data: " + inline.apply(key)
                        + "}")) {
            Path config = write(user, "");
            await().until(() -> kubectl(config).exit() == 0);
            assertThat(assertSameUser(config).path("username").asString()).isEqualTo("jane");
        }
    }

    @Test
    void impersonationCarriesTheUidAndTheExtras() throws IOException {
        assertThat(assertSameUser(write(
                                "{" + token()
                                        + ", as: jane, as-uid: '42', as-groups: [a, b], as-user-extra: {example.com/scopes: [x, z]}}",
                                ""))
                        .toString())
                .contains("\"42\"", "example.com/scopes");
    }

    @Test
    void aProxyMaySpeakTls() throws IOException {
        ServerSocket listener = cluster.closing(cluster.controlPlane()
                .tls()
                .getServerSocketFactory()
                .createServerSocket(0, 5, InetAddress.getLoopbackAddress()));
        int apiPort = URI.create(cluster.config().getMasterUrl()).getPort();
        Queue<String> asked = new ConcurrentLinkedQueue<>();
        ExecutorService threads = Executors.newCachedThreadPool();
        cluster.closing(threads::shutdownNow);
        var unused = threads.submit(() -> {
            while (true) {
                Socket client = cluster.closing(listener.accept());
                Socket server = cluster.closing(new Socket(InetAddress.getLoopbackAddress(), apiPort));
                asked.add(new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8))
                        .lines()
                        .takeWhile(line -> !line.isEmpty())
                        .toList()
                        .get(0));
                client.getOutputStream().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(UTF_8));
                threads.execute(new FutureTask<>(() -> server.getInputStream().transferTo(client.getOutputStream())));
                threads.execute(new FutureTask<>(() -> client.getInputStream().transferTo(server.getOutputStream())));
            }
        });
        assertSameUser(write(token(), "proxy-url: https://127.0.0.1:" + listener.getLocalPort()));
        assertThat(asked).hasSizeGreaterThan(1).containsOnly("CONNECT 127.0.0.1:" + apiPort + " HTTP/1.1");
    }

    /**
     * An exempt server would be looked up and dialled, so only near misses are tried here; ProxiesTest has the rest.
     */
    @Test
    void theEnvironmentsProxyIsUsedDespiteNearMissesInNoProxy() throws IOException {
        Path config = Files.writeString(
                directory.resolve("config"),
                Files.readString(kubeconfig()).replaceFirst("server: .*", "server: https://api.invalid"));
        for (List<Object> command : List.of(
                List.<Object>of(required(cluster.controlPlane().kubectl(), "kubectl"), "get", "--raw", "/api"),
                Stream.concat(Spawned.javaCommand(Main.class).stream(), Stream.of("watch", "pods"))
                        .toList())) {
            ServerSocket listener = cluster.closing(new ServerSocket(0, 5, InetAddress.getLoopbackAddress()));
            listener.setSoTimeout(60_000);
            cluster.closing(new Spawned(Stream.concat(
                            Stream.of(
                                    "env",
                                    "HTTPS_PROXY=127.0.0.1:" + listener.getLocalPort(),
                                    "NO_PROXY=.api.invalid, api.invalid:6443,pi.invalid,::/0",
                                    "no_proxy=*",
                                    "KUBECONFIG=" + config),
                            command.stream())
                    .toList()));
            assertThat(new BufferedReader(new InputStreamReader(
                                    cluster.closing(listener.accept()).getInputStream(), UTF_8))
                            .readLine())
                    .isEqualTo("CONNECT api.invalid:443 HTTP/1.1");
        }
    }
}
