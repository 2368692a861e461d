package dev.watchkeeper.cli.internal;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.fleet.Heartbeat;
import dev.watchkeeper.fleet.Host;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import tools.jackson.databind.node.ObjectNode;

@Command(name = "hosts", description = "List Hosts with their heartbeats.")
final class HostsCommand implements Callable<Integer> {
    private static final List<Integer> WIDTHS = List.of(16, 24, 5, 6, 11, 5, 16, 16);

    /** What is shown of a Host. A mere renewal changes none of it. {@code ttl} is null without a heartbeat. */
    @JsonInclude(JsonInclude.Include.ALWAYS)
    record Row(
            String namespace,
            String name,
            boolean alive,
            boolean bypass,
            boolean schedulable,
            @Nullable Integer ttl,
            String value,
            boolean removed,
            String reason) {}

    @Mixin
    ClusterOptions options;

    @Mixin
    ListenOption listen;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "List every namespace.")
    boolean allNamespaces;

    @Option(
            names = "--schedulable",
            description =
                    "Only Hosts that are alive and not bypassed. With --watch, also the line by which one stops being so.")
    boolean schedulable;

    @Option(
            names = {"-w", "--watch"},
            description = "Keep printing a line for each change.")
    boolean watch;

    @Mixin
    FormatOption output;

    private final Output out = new Output();
    private final Map<Key, Row> shown = new HashMap<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        try (Manager manager = listen.build(
                Manager.builder().cluster(options.cluster()).namespaces(options.namespaces(allNamespaces)))) {
            String namespace = allNamespaces ? "" : options.namespace();
            List<Host> hosts = manager.client().fetchAll(Kind.of(Host.class), namespace, Selector.everything());
            Map<Key, Lease> leases =
                    manager.client().fetchAll(Kind.of(Lease.class), namespace, Selector.everything()).stream()
                            .collect(Collectors.toMap(Key::of, lease -> lease));
            if (output.format == Output.Format.TABLE) {
                out.row(
                        WIDTHS,
                        "NAMESPACE",
                        "NAME",
                        "ALIVE",
                        "BYPASS",
                        "SCHEDULABLE",
                        "TTL",
                        "VALUE",
                        "REASON",
                        "LAST SEEN");
            }
            MonitorWatch.warning(manager.client(), namespace).ifPresent(System.err::println);
            if (watch) {
                return follow(manager);
            }
            for (Host host : hosts) {
                show(Key.of(host), Optional.of(host), Optional.ofNullable(leases.get(Key.of(host))));
            }
            return 0;
        } catch (KindNotServedException e) {
            throw FleetCommand.notInstalled(e);
        }
    }

    private int follow(Manager manager) throws InterruptedException {
        var session = new Session(manager);
        Informer<Host> hosts = manager.informer(Host.class);
        Informer<Lease> leases = manager.informer(Lease.class);
        Action<Change<?>> refresh = change -> {
            if (change instanceof Change.OfObject<?> about
                    && hosts.awaitSync(Duration.ofDays(1))
                    && leases.awaitSync(Duration.ofDays(1))) {
                Key key = about.object().key();
                synchronized (shown) {
                    session.write(() -> show(
                            key,
                            hosts.get(key).map(Snapshot::decode),
                            leases.get(key).map(Snapshot::decode)));
                }
            }
        };
        hosts.subscribe(refresh::run);
        leases.subscribe(refresh::run);
        return session.run(false);
    }

    private void show(Key key, Optional<Host> found, Optional<Lease> lease) throws IOException {
        Optional<Heartbeat> heartbeat = found.flatMap(host -> lease.flatMap(its -> Heartbeat.of(its, host)));
        Row row = new Row(
                key.namespace(),
                key.name(),
                found.filter(Host::alive).isPresent(),
                found.filter(Host::bypassed).isPresent(),
                found.filter(Host::schedulable).isPresent(),
                heartbeat.map(Heartbeat::ttlSeconds).orElse(null),
                heartbeat.map(Heartbeat::value).orElse(""),
                found.isEmpty(),
                found.map(Host::reason).orElse(""));
        Optional<Instant> seen = heartbeat
                .flatMap(its -> lease)
                .map(Lease::getSpec)
                .map(LeaseSpec::getRenewTime)
                .map(time -> time.toInstant());
        boolean wanted = !row.removed() && (row.schedulable() || !schedulable);
        Row before = wanted ? shown.put(key, row) : shown.remove(key);
        if (row.equals(before) || (!wanted && before == null)) {
            return;
        }
        if (output.format == Output.Format.JSONL) {
            out.line(Json.bytes(((ObjectNode) Json.treeOf(row))
                    .put("lastSeen", seen.map(Instant::toString).orElse(null))));
            return;
        }
        out.row(
                WIDTHS,
                row.namespace(),
                row.name(),
                String.valueOf(row.alive()),
                String.valueOf(row.bypass()),
                String.valueOf(row.schedulable()),
                row.ttl() == null ? "-" : row.ttl() == 0 ? "never" : row.ttl() + "s",
                row.removed() ? "(removed)" : row.value(),
                row.reason().isEmpty() ? "-" : row.reason(),
                seen.map(time -> Durations.text(
                                        Duration.between(time, Instant.now()).abs())
                                + (time.isAfter(Instant.now()) ? " ahead" : " ago"))
                        .orElse("never"));
    }
}
