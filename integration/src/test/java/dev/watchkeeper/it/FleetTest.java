package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.fleet.Fleet;
import dev.watchkeeper.fleet.FleetAgent;
import dev.watchkeeper.fleet.FleetMonitor;
import dev.watchkeeper.fleet.Heartbeat;
import dev.watchkeeper.fleet.Host;
import dev.watchkeeper.fleet.Workload;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.auth.InlineKubeconfig;
import dev.watchkeeper.transport.internal.json.Fabric8;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.api.model.rbac.Role;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Monitors run under the role in deploy/fleet, and agents under the credentials that the command gives. */
class FleetTest extends ClusterTest {
    private static final Duration TTL = Duration.ofSeconds(5);
    private final Map<String, Cluster> credentials = new HashMap<>();
    private Fleet fleet;

    @BeforeEach
    void fleet() {
        Assumptions.assumeFalse(Fabric8.minor(admin.serverVersion()) < 31, "the fleet needs Kubernetes 1.31");
        fleet = new Fleet(admin, cluster.namespace());
    }

    @Test
    void aRenewalWithAFractionalTtlIsRefusedRatherThanMadeEternal() {

        fleet.add("h");
        fleet.bind("h", Duration.ofSeconds(5), null);
        assertThatThrownBy(() -> fleet.renew("h", Duration.ofMillis(500))).hasMessageContaining("whole seconds");
    }

    private Config as(String role) {
        try {
            return cluster.configWith(cluster.client()
                    .getKubernetesSerialization()
                    .unmarshal(Files.readString(Path.of("..", "deploy", "fleet", role + "-role.yaml")), Role.class)
                    .getRules());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Manager monitor(FleetMonitor.Brake brake) {
        Manager manager = manager(options -> options.cluster(
                        Cluster.of(proxy.route(as("monitor"))).withStallTimeout(STALL))
                .leaderElection("watchkeeper-fleet-monitor"));
        FleetMonitor.install(manager, brake);
        return manager.start();
    }

    private Cluster credentials(String host) {
        return credentials.computeIfAbsent(
                host,
                unused -> Cluster.of(InlineKubeconfig.load(
                        spawn(
                                        Main.class,
                                        "fleet",
                                        "credentials",
                                        host,
                                        "-n",
                                        cluster.namespace(),
                                        "--kubeconfig",
                                        kubeconfig())
                                .output()
                                .getBytes(UTF_8),
                        false)));
    }

    @Test
    void anAgentCanWriteNothingButItsOwnHeartbeatAndItsOwnWorkloadsStatus() {
        List.of("a", "ba", "silent").forEach(fleet::add);
        fleet.bind("ba", TTL, "mine");
        Workload own = workload("own", "a", null);
        Client agent = manager(options -> options.cluster(credentials("a"))).client();
        var status = new Workload.Status(true, true, "NoProbe", "a", 0L);
        Lease others = admin.fetch(Lease.class, key("ba")).orElseThrow();
        Lease forged = new LeaseBuilder()
                .withNewMetadata()
                .withName("silent")
                .endMetadata()
                .build();

        assertThat(new Fleet(agent, cluster.namespace()).bind("a", TTL, "")).isEqualTo(Fleet.Binding.CREATED);
        assertThat(agent.applyStatus(own, status).getStatus()).isEqualTo(status);
        for (Runnable forbidden : List.<Runnable>of(
                () -> agent.patch(others, Map.of("spec", Map.of("leaseDurationSeconds", 1))),
                () -> agent.delete(others),
                () -> agent.create(forged),
                () -> agent.apply(forged),
                () -> agent.applyStatus(workload("others", "ba", null), status),
                () -> agent.applyStatus(workload("unplaced", null, null), status),
                () -> agent.patch(own, Map.of("spec", Map.of("host", "ba"))),
                () -> new Fleet(agent, cluster.namespace()).bypass("a", true))) {
            assertThatThrownBy(forbidden::run)
                    .isInstanceOfSatisfying(
                            ApiException.class, e -> assertThat(e.code()).isEqualTo(403));
        }
    }

    private Manager agent(String host) {
        Manager manager = manager(options -> options.cluster(credentials(host)));
        FleetAgent.install(manager, key(host), TTL);
        return manager.start();
    }

    private Workload workload(String name, String host, Workload.Probe probe) {
        var workload = new Workload();
        workload.getMetadata().setName(name);
        workload.setSpec(new Workload.Spec(host, probe));
        return admin.create(workload);
    }

    private Workload awaitReason(String name, String reason) {
        return cluster.await(
                Workload.class,
                name,
                workload -> workload.getStatus() != null
                        && reason.equals(workload.getStatus().reason()));
    }

    @Test
    void bypassingAHostAndRestartingItsAgentAndTheMonitorMarksNothingDown() {
        fleet.add("h");
        workload("w", "h", null);
        Manager monitor = monitor(FleetMonitor.Brake.DEFAULT);
        Manager agent = agent("h");
        cluster.await(Host.class, "h", Host::alive);
        awaitReason("w", "NoProbe");
        cluster.awaitQuiescence(monitor);
        Heard<Workload> workloads = listen(informer(Watch.of(Workload.class).in(cluster.namespace())));
        Heard<Host> hosts = listen(informer(Watch.of(Host.class).in(cluster.namespace())));
        workloads.expect("Added w", "Synced");
        hosts.expect("Added h", "Synced");

        fleet.bypass("h", true);
        agent.close();
        agent = agent("h");
        cluster.await(Host.class, "h", host -> !host.getStatus().schedulable());
        monitor.close();
        monitor(FleetMonitor.Brake.DEFAULT);
        await().during(TTL.plusSeconds(2)).until(() -> workloads.changes.isEmpty());
        assertThat(hosts.lines()).as("the bypass, and its one transition").hasSize(2);

        agent.close();
        assertThat(awaitReason("w", "HostDown").getStatus().running()).isFalse();
        fleet.bind("h", Duration.ZERO, null);
        assertThat(awaitReason("w", "AwaitingReport").getStatus().running()).isFalse();
        agent("h");
        awaitReason("w", "NoProbe");
        assertThat(cluster.client().v1().events().list().getItems())
                .extracting(Event::getReason)
                .contains("Bypassed", "HeartbeatExpired", "HostDown");
    }

    @Test
    void eachCaseOfBindingAStatus() {
        for (int seconds : new int[] {10, 0, -1}) {
            assertThatThrownBy(() -> fleet.bind("h", Duration.ofSeconds(seconds), "v"))
                    .hasMessageContaining("no Host h");
        }
        Host host = fleet.add("h");
        BiFunction<Integer, String, String> bind =
                (seconds, value) -> fleet.bind("h", Duration.ofSeconds(seconds), value)
                        + admin.fetch(Lease.class, key("h"))
                                .flatMap(lease -> Heartbeat.of(lease, host))
                                .map(beat -> " " + beat.ttlSeconds() + " " + beat.value())
                                .orElse("");
        assertThat(List.of(
                        bind.apply(10, "a"),
                        bind.apply(10, "a"),
                        bind.apply(5, "a"),
                        bind.apply(10, "b"),
                        bind.apply(0, "b"),
                        bind.apply(10, null),
                        bind.apply(-1, null)))
                .containsExactly(
                        "CREATED 10 a",
                        "RENEWED 10 a",
                        "NEW_TTL 5 a",
                        "NEW_VALUE 10 b",
                        "NEW_TTL 0 b",
                        "NEW_TTL 10 b",
                        "WITHDRAWN");
    }

    @Test
    void aNewTtlTakesEffectAndTheDeadStayDeadAcrossARestart() {
        for (String name : List.of("shortened", "endless", "withdrawn")) {
            fleet.add(name);
            fleet.bind(name, name.equals("endless") ? TTL : Duration.ZERO, "v");
        }
        fleet.bind("endless", Duration.ZERO, "v");
        try (Manager unused = monitor(FleetMonitor.Brake.DEFAULT)) {
            Stream.of("shortened", "withdrawn").forEach(name -> cluster.await(Host.class, name, Host::alive));
            fleet.bind("shortened", Duration.ofSeconds(1), "v");
            fleet.bind("withdrawn", Duration.ofSeconds(-1), null);
            Stream.of("shortened", "withdrawn").forEach(name -> cluster.await(Host.class, name, host -> !host.alive()));
        }
        Predicate<FaultProxy.Request> hostWrites = WRITE.and(request -> request.isFor("hosts"));
        int writes = proxy.count(hostWrites);
        await().until(monitor(FleetMonitor.Brake.DEFAULT)::isLeader);
        await().during(TTL).until(() -> proxy.count(hostWrites) == writes);
        assertThat(admin.fetch(Host.class, key("endless")).orElseThrow().alive())
                .isTrue();
    }

    @Test
    void aMonitorWhoseWatchIsBehindOrThatIsCutOffDeclaresNobodyDead() {
        fleet.add("h");
        Manager agent = agent("h");
        monitor(FleetMonitor.Brake.DEFAULT);
        long downs = cluster.await(Host.class, "h", Host::alive).getStatus().downs();
        BooleanSupplier neverDied = () -> admin.fetch(Host.class, key("h"))
                .filter(host -> host.alive() && host.getStatus().downs() == downs)
                .isPresent();
        proxy.inject(WATCH, Fault.holdBody());
        await().during(TTL.plusSeconds(2)).until(neverDied::getAsBoolean);
        proxy.heal();
        // As in an outage of the server, the agent cannot renew either.
        FaultProxy.Rule outage = proxy.inject(ANY, Fault.cut());
        agent.close();
        await().during(TTL.plusSeconds(1)).until(neverDied::getAsBoolean);
        outage.close();
        await().during(Duration.ofSeconds(2)).until(neverDied::getAsBoolean);
        cluster.await(Host.class, "h", host -> !host.alive());
    }

    @Test
    void theBrakeHoldsWhileMostOfTheFleetIsOverdue() {
        List<String> hosts = List.of("a", "b", "c", "d");
        hosts.forEach(name -> {
            fleet.add(name);
            fleet.bind(name, TTL, null);
        });
        monitor(new FleetMonitor.Brake(4, 0.5));
        hosts.forEach(name -> cluster.await(
                Host.class,
                name,
                host -> host.alive()
                        && host.getStatus().conditions().get(0).getReason().equals("HeldByBrake")));
        assertThat(admin.fetchAll(Host.class, cluster.namespace(), Selector.everything()))
                .allMatch(host ->
                        host.alive() && !host.schedulable() && !host.getStatus().schedulable());
        Spawned listed = spawn(Main.class, "fleet", "hosts", "-n", cluster.namespace(), "--kubeconfig", kubeconfig());
        assertThat(listed.output()).contains("HeldByBrake", " ago");
        assertThat(listed.err()).doesNotContain("Warning");
        hosts.subList(1, 4).forEach(name -> fleet.bind(name, Duration.ZERO, null));
        cluster.await(Host.class, "a", host -> !host.alive());
    }

    @Test
    void workloadsWaitWithAReasonAndThenSpreadOverSchedulableHosts() {
        monitor(FleetMonitor.Brake.DEFAULT);
        workload("early", null, null);
        awaitReason("early", "NoSchedulableHost");
        Stream.of("a", "b", "bypassed").forEach(fleet::add);
        fleet.bypass("bypassed", true);
        Stream.of("bypassed", "a", "b").forEach(name -> {
            fleet.bind(name, Duration.ZERO, null);
            cluster.await(Host.class, name, Host::alive);
        });
        IntStream.range(0, 5).parallel().forEach(i -> workload("w" + i, null, null));
        await().untilAsserted(() -> assertThat(
                        cluster.client().resources(Workload.class).list().getItems())
                .extracting(Workload::host)
                .containsExactlyInAnyOrder("a", "a", "a", "b", "b", "b"));
        assertThatThrownBy(() -> fleet.remove("a")).hasMessageContaining("still has workloads");
        fleet.remove("bypassed");
        assertThat(admin.fetch(Lease.class, key("bypassed"))).isEmpty();
    }

    @Test
    void anAgentProbesItsOwnLoopback() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/ok", exchange -> {
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.start();
        int port = server.getAddress().getPort();
        fleet.add("h");
        workload("tcp", "h", new Workload.Probe(new Workload.Tcp(port), null));
        workload("well", "h", new Workload.Probe(null, new Workload.Http(port, "/ok")));
        workload("ill", "h", new Workload.Probe(null, new Workload.Http(port, "/missing")));
        agent("h");
        try {
            Stream.of("tcp", "well")
                    .forEach(name -> assertThat(awaitReason(name, "ProbeSucceeded")
                                    .getStatus()
                                    .healthy())
                            .isTrue());
            assertThat(awaitReason("ill", "ProbeFailed").getStatus())
                    .matches(status -> status.running() && !status.healthy());
        } finally {
            server.stop(0);
        }
        assertThat(awaitReason("tcp", "PortClosed").getStatus().running()).isFalse();
    }

    @Test
    void theCommandsWorkAndAFollowerSeesNoRenewal() {
        Function<String, Spawned> command = line -> spawn(
                Main.class,
                Stream.concat(
                                Pattern.compile(" ").splitAsStream("fleet " + line),
                                Stream.of("--kubeconfig", kubeconfig(), "-n", cluster.namespace()))
                        .toArray());
        command.apply("add h").output();
        Spawned follower = command.apply("hosts --watch -o jsonl");
        follower.awaitOutput("\"ttl\":null");
        command.apply("set-status h --ttl 1m --value up").output();
        fleet.bind("h", MINUTE, "up");
        command.apply("bypass h").output();
        follower.awaitOutput("\"bypass\":true");
        command.apply("set-status h --ttl -1").output();
        await().untilAsserted(() -> assertThat(follower.json())
                .extracting(row -> row.get("ttl") + row.get("value").asString())
                .containsExactly("null", "60up", "60up", "null"));
        Spawned unknown = command.apply("agent nobody");
        assertThat(unknown.exit()).isOne();
        assertThat(unknown.err()).hasLineCount(1).contains("no Host nobody");
    }

    @Test
    void workloadsAreListedWithAWarningWhileNoMonitorRuns() {
        var workload = new Workload();
        workload.getMetadata().setName("web");
        workload.setSpec(new Workload.Spec("edge", null));
        admin.create(workload);

        Spawned listed =
                spawn(Main.class, "fleet", "workloads", "-n", cluster.namespace(), "--kubeconfig", kubeconfig());

        assertThat(listed.output()).containsPattern("web +edge +false +false");
        assertThat(listed.err()).contains("no `watchkeeper fleet monitor` holds its Lease");
    }
}
