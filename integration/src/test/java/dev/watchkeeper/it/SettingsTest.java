package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest extends ClusterTest {
    private Manager with(Map<String, String> settings) {
        return manager(builder -> builder.leaderElection("in-code")
                .settings(name -> settings.get(name.substring("watchkeeper.".length()))));
    }

    @Test
    void settingsOverrideTheCode() throws IOException {
        String second = cluster.newNamespace();
        Manager manager = with(Map.of(
                "namespaces",
                cluster.namespace() + ", " + second,
                "election.name",
                "set",
                "election.namespace",
                second,
                "listen",
                "127.0.0.1:0",
                "qps",
                "20",
                "workers",
                "7",
                "burst",
                " "));
        manager.controller(ConfigMap.class).named("maps").reconcile((map, context) -> Result.done());
        manager.start();
        await().until(manager::isLeader);

        assertThat(admin.fetch(Lease.class, new Key(second, "set"))).isPresent();
        assertThat(manager.cluster().requestsPerSecond()).isEqualTo(20);
        assertThat(manager.cluster().burst()).isEqualTo(30);
        assertThat(get(manager, "/metrics"))
                .contains("controller_runtime_max_concurrent_reconciles{controller=\"maps\"} 7");
        await().until(() -> proxy.requests().stream()
                .filter(WATCH)
                .map(FaultProxy.Request::path)
                .filter(path -> path.contains("configmaps"))
                .map(path -> path.split("/", -1)[4])
                .collect(Collectors.toSet())
                .equals(Set.of(cluster.namespace(), second)));
    }

    @ParameterizedTest
    @CsvSource({
        "workers, many, a whole number",
        "workers, 0, '1 to 10,000'",
        "listen, 8080, HOST:PORT",
        "namespaces, A_b, not a namespace",
        "burst, 5, WATCHKEEPER_QPS",
        "election.mode, both, 'leader, sharded, none'",
        "qps, NaN, a number",
        "metrics.certificates, /tls, needs watchkeeper.metrics.listen"
    })
    void aMalformedSettingIsNamed(String name, String value, String cause) {
        assertThatThrownBy(() -> with(Map.of(name, value))).hasMessageContainingAll("watchkeeper." + name, cause);
    }

    @Test
    void metricsNeedTlsAndATokenThatMayGetThem(@TempDir Path certificates) throws Exception {
        var authority = new Authority();
        Identity identity = authority.issue("CN=metrics", List.of("127.0.0.1"));
        Files.writeString(certificates.resolve("tls.crt"), identity.certificate());
        Files.writeString(certificates.resolve("tls.key"), identity.key());
        UnaryOperator<Manager.Builder> secure = builder -> builder.secureMetrics("127.0.0.1", 0, certificates);
        Cluster confined = Cluster.of(cluster.configWith(manager(secure).rbacRules()));
        Manager manager =
                manager(builder -> secure.apply(builder).cluster(confined)).start();
        HttpClient client = HttpClient.newBuilder()
                .sslContext(identity.tls(authority.certificate()))
                .build();
        Function<String, String> scrape = header -> {
            HttpResponse<String> response = client.sendAsync(
                            HttpRequest.newBuilder(URI.create("https://127.0.0.1:"
                                            + manager.metricsAddress()
                                                    .orElseThrow()
                                                    .getPort() + "/metrics"))
                                    .header("Authorization", header)
                                    .build(),
                            HttpResponse.BodyHandlers.ofString())
                    .join();
            return response.statusCode() + " " + response.body();
        };
        String reader = cluster.configWith(List.of(new PolicyRuleBuilder()
                        .withNonResourceURLs("/metrics")
                        .withVerbs("get")
                        .build()))
                .getOauthToken();

        assertThat(scrape.apply("Basic YTpi")).startsWith("401");
        assertThat(scrape.apply("Bearer made-up")).startsWith("401");
        assertThat(scrape.apply("Bearer " + confined.config().getOauthToken()))
                .startsWith("403")
                .contains("may not get /metrics");
        assertThat(scrape.apply("Bearer " + reader)).startsWith("200").contains("rest_client_requests_total");
        Spawned doctor = spawn(
                Main.class,
                "doctor",
                "https://127.0.0.1:" + manager.metricsAddress().orElseThrow().getPort(),
                "--interval",
                "1s",
                "--token-file",
                Files.writeString(certificates.resolve("token"), "\uFEFF" + reader + "\r\n"),
                "--cacert",
                Files.writeString(certificates.resolve("ca"), authority.certificate()));
        assertThat(doctor.output()).contains("No findings");
    }

    @Test
    void aTaskOfAStartedManagerMayAddAnother() {
        List<String> started = new CopyOnWriteArrayList<>();
        Manager manager = manager().start();
        manager.whileRunning(() -> {
            manager.whileRunning(() -> {
                started.add("inner");
                return () -> {};
            });
            started.add("outer");
            return () -> {};
        });

        assertThat(started).containsExactly("outer", "inner");
    }

    @Test
    void whatRunsWithTheManagerClosesInReverseOrder() {
        List<String> log = new CopyOnWriteArrayList<>();
        Function<String, Callable<AutoCloseable>> task = name -> () -> {
            log.add("start " + name);
            return () -> log.add("close " + name);
        };
        Manager manager = manager();
        manager.whileRunning(task.apply("a"));
        assertThat(log).isEmpty();

        manager.start().whileRunning(task.apply("b"));
        manager.close();

        assertThat(log).containsExactly("start a", "start b", "close b", "close a");
    }
}
