package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "watch", description = "Print every change to a resource, skipping none.")
final class WatchCommand implements Callable<Integer> {
    @Parameters(paramLabel = "RESOURCE", description = "Such as pods, po, Pod or widgets.example.com.")
    String resource;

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

    @Mixin
    FormatOption output;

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
        Delivery delivery = UsageException.checking(this::delivery);
        Manager.Builder builder =
                Manager.builder().cluster(options.cluster()).namespaces(options.namespaces(allNamespaces));
        try (SqlStore store = state == null ? null : UsageException.checking(() -> Stores.open(requireNonNull(state)));
                Manager manager = listen.build(store == null ? builder : builder.store(store))) {
            Kind<GenericKubernetesResource> kind = manager.client().resolve(resource);
            if (store != null && resetState) {
                store.reset("subscriber/watch");
            }
            Informer<GenericKubernetesResource> informer =
                    manager.informer(Watch.of(kind).withLabels(labels));
            var session = new Session(manager);
            var printer = new ChangePrinter(new Output(), output.format, kind);
            informer.subscribe(delivery, change -> {
                session.write(() -> printer.print(change));
                if (untilSynced && change instanceof Change.Synced) {
                    session.finish();
                }
            });
            return session.run(untilSynced);
        }
    }

    private Delivery delivery() {
        if (resetState && state == null) {
            throw new IllegalArgumentException("--reset-state needs --state");
        }
        Delivery delivery = state == null ? Delivery.everyChange().named("watch") : Delivery.durable("watch");
        return resync == null ? delivery : delivery.withResync(resync);
    }
}
