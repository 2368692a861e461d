package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "watch", description = "Print every change to a resource, skipping none.")
final class WatchCommand implements Callable<Integer> {
    /** The built-in kinds in kubectl's category of that name. */
    private static final List<String> ALL = List.of(
            "pods",
            "replicationcontrollers",
            "services",
            "daemonsets.apps",
            "deployments.apps",
            "replicasets.apps",
            "statefulsets.apps",
            "horizontalpodautoscalers.autoscaling",
            "cronjobs.batch",
            "jobs.batch");

    @Parameters(
            arity = "1..2",
            hideParamSyntax = true,
            paramLabel = "RESOURCE",
            description = "Such as pods, po, widgets.example.com, pods,deploy, deploy/web or all.")
    List<String> words;

    @Mixin
    ClusterOptions options;

    @Mixin
    ListenOption listen;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Watch every namespace.")
    boolean allNamespaces;

    @Option(
            names = {"-l", "--selector"},
            paramLabel = "SELECTOR",
            description = "A label selector.")
    String selector = "";

    @Option(names = "--resync", paramLabel = "PERIOD", description = "Replay the cache this often, as RESYNC.")
    @Nullable
    Duration resync;

    @Option(names = "--until-synced", description = "Exit once the first state is complete.")
    boolean untilSynced;

    @Option(names = "--field-selector", paramLabel = "SELECTOR", description = "Such as spec.nodeName=node-1.")
    String fields = "";

    @Option(
            names = {"-w", "--watch"},
            hidden = true)
    boolean asForKubectl;

    @Option(names = "--diff", description = "Show which fields each update has changed.")
    boolean diff;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "table (the default), wide, jsonl, json, yaml or name.")
    ChangePrinter.Format format = ChangePrinter.Format.TABLE;

    @Option(
            names = "--state",
            paramLabel = "DIR|JDBC-URL",
            description = "Remember what was printed, and continue from there after a restart.")
    @Nullable
    String state;

    @Option(names = "--reset-state", description = "Forget the stored state first.")
    boolean resetState;

    @Override
    public Integer call() throws Exception {
        Selector labels = UsageException.checking(() -> Selector.parse(selector));
        UsageException.checking(() -> delivery("watch"));
        String resource = Subjects.of(words);
        String[] parts = resource.split("/", 2);
        if (parts.length == 2 && (parts[1].isEmpty() || resource.contains(","))) {
            throw new UsageException("name one object as RESOURCE/NAME, or several resources as pods,deploy");
        }
        String selected = Stream.of(fields, parts.length == 2 ? "metadata.name=" + parts[1] : "")
                .filter(term -> !term.isEmpty())
                .collect(Collectors.joining(","));
        Manager.Builder builder =
                Manager.builder().cluster(options.cluster()).namespaces(options.namespaces(allNamespaces));
        try (SqlStore store = state == null ? null : UsageException.checking(() -> Stores.open(requireNonNull(state)));
                Manager manager = listen.build(store == null ? builder : builder.store(store))) {
            List<Kind<GenericKubernetesResource>> kinds = Arrays.stream(parts[0].split(",", -1))
                    .flatMap(name -> name.equalsIgnoreCase("all") ? ALL.stream() : Stream.of(name))
                    .map(manager.client()::resolve)
                    .distinct()
                    .toList();
            if (store != null && resetState) {
                store.reset("subscriber/watch");
            }
            var session = new Session(manager);
            var printer = new ChangePrinter(new Output(), format, diff, kinds.size() > 1);
            var unsynced = new AtomicInteger(kinds.size());
            for (Kind<GenericKubernetesResource> kind : kinds) {
                Watch<GenericKubernetesResource> watch = UsageException.checking(
                        () -> Watch.of(kind).withLabels(labels).withFields(selected));
                if (!fields.isEmpty()) {
                    requireSelectable(manager, kind, selected);
                }
                manager.informer(watch)
                        .subscribe(
                                delivery(kinds.size() == 1 ? "watch" : "watch/" + kind.plural() + "." + kind.group()),
                                change -> {
                                    session.write(() -> printer.print(kind, change));
                                    if (untilSynced
                                            && change instanceof Change.Synced
                                            && unsynced.decrementAndGet() == 0) {
                                        session.finish();
                                    }
                                });
            }
            return session.run(untilSynced);
        }
    }

    /** A watch would retry for ever what is only a mistake. */
    private void requireSelectable(Manager manager, Kind<?> kind, String selected) {
        try {
            manager.unfencedClient()
                    .raw((kind.group().isEmpty() ? "/api/" : "/apis/") + kind.apiVersion() + "/" + kind.plural()
                            + "?limit=1&fieldSelector=" + URLEncoder.encode(selected, UTF_8));
        } catch (KubernetesClientException e) {
            if (e.getCode() == 400) {
                throw new UsageException(kind.name() + ": " + e.getStatus().getMessage());
            }
        }
    }

    private Delivery delivery(String name) {
        if (resetState && state == null) {
            throw new IllegalArgumentException("--reset-state needs --state");
        }
        Delivery delivery = state == null ? Delivery.everyChange().named(name) : Delivery.durable(name);
        return resync == null ? delivery : delivery.withResync(resync);
    }
}
