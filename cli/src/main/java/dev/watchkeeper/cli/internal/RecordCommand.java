package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.config.internal.RecordConfig;
import dev.watchkeeper.cli.config.internal.RecordFlags;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.recorder.internal.Recorder;
import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.intake.Served;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.sink.SinkSettings;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.ResourceNames;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "record", description = "Record Events or object changes in a journal, and send them on to sinks.")
final class RecordCommand implements Callable<Integer> {
    @Parameters(paramLabel = "RESOURCE", description = "Default: events.")
    List<String> resources = new ArrayList<>();

    @Mixin
    ClusterOptions options;

    @Mixin
    ListenOption listen;

    @Option(
            names = "--state",
            paramLabel = "DIR|JDBC-URL",
            description = "Where the journal is. Replicas that share a PostgreSQL one elect a leader.")
    @Nullable
    String state;

    @Option(
            names = "--reset-state",
            description = "Forget what has been seen, to record another cluster or scope. The journal stays.")
    boolean resetState;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Record every namespace.")
    boolean allNamespaces;

    @Option(
            names = {"-l", "--selector"},
            paramLabel = "SELECTOR",
            description = "A label selector.")
    @Nullable
    String selector;

    @Option(
            names = "--sink",
            paramLabel = "SINK",
            description = "stdout, file:PATH, an http(s):// URL, or kafka://HOST:PORT/TOPIC.")
    List<String> sinks = new ArrayList<>();

    @Option(
            names = "--header-from-env",
            paramLabel = "HEADER=VARIABLE",
            description = "A header for the webhooks given with --sink.")
    Map<String, String> headers = new HashMap<>();

    @Option(
            names = "--enrich",
            paramLabel = "RESOURCE",
            description = "Add labels and owner to Events about objects of this resource.")
    List<String> enrich = new ArrayList<>();

    @Option(
            names = "--redact",
            paramLabel = "FIELD",
            description = "Replace values by digests, such as spec.containers[*].env[*].value.")
    List<String> redact = new ArrayList<>();

    @Option(names = "--ignore", paramLabel = "FIELD", description = "Leave a field out, and changes to it unrecorded.")
    List<String> ignore = new ArrayList<>();

    @Option(names = "--retention-age", paramLabel = "TIME", description = "Default: 7d.")
    @Nullable
    String maxAge;

    @Option(
            names = "--redact-env",
            description =
                    "Replace the values of environment variables by digests. This is the default, and wins over keepEnv in the file.")
    boolean redactEnv;

    @Option(
            names = "--keep-env",
            description = "Store and send the values of environment variables, passwords included.")
    boolean keepEnv;

    @Option(names = "--resend-set-aside", description = "First send each sink again what it had refused.")
    boolean resend;

    @Option(names = "--retention-size", paramLabel = "SIZE", description = "Default: 1Gi.")
    @Nullable
    String maxSize;

    @Option(
            names = "--config",
            paramLabel = "FILE",
            description = "The same options in YAML. Flags win; sinks and fields add up.")
    @Nullable
    Path file;

    @Option(names = "--check", description = "Print the settings and exit, without a cluster.")
    boolean check;

    @Override
    public Integer call() throws IOException, InterruptedException {
        var config = RecordConfig.read(file);
        Settings fromFile = config.settings();
        Settings settings = UsageException.checking(() -> new RecordFlags(
                        resources,
                        selector,
                        enrich,
                        redact,
                        (redactEnv || keepEnv) ? redactEnv : null,
                        ignore,
                        maxAge,
                        maxSize,
                        sinks,
                        headers)
                .over(fromFile));
        boolean all = allNamespaces || (config.allNamespaces() && options.namespace == null);
        String location = config.text(state, "state");
        if (location == null || location.isEmpty()) {
            throw new UsageException("--state is required, as a flag or in the configuration");
        }
        options.kubeconfig = options.kubeconfig != null
                ? options.kubeconfig
                : Optional.ofNullable(config.text(null, "kubeconfig"))
                        .map(Path::of)
                        .orElse(null);
        options.context = config.text(options.context, "context");
        options.namespace = config.text(options.namespace, "namespace");
        listen.address = config.text(listen.address, "listen");
        if (check) {
            return describe(settings, all);
        }
        Cluster cluster = options.cluster();
        try (SqlStore store = UsageException.checking(() -> Stores.open(location))) {
            var recorder = new Recorder(store, settings, cluster.namespace());
            if (resetState) {
                recorder.reset();
            }
            try (Manager manager = listen.build(
                    recorder.configure(Manager.builder().cluster(cluster).namespaces(options.namespaces(all))))) {
                recorder.start(
                        manager,
                        () -> served(cluster),
                        all ? "" : options.namespace(),
                        resend,
                        () -> System.err.println("recording"));
                manager.run();
            }
        }
        return 0;
    }

    private static List<Served> served(Cluster cluster) {
        try (var connection = new CrdServer(cluster)) {
            return ResourceNames.all(connection.rest()).stream()
                    .map(each -> new Served(each.kind(), each.names(), each::answersTo))
                    .toList();
        }
    }

    private int describe(Settings settings, boolean all) throws IOException {
        var out = new Output();
        List<Integer> widths = List.of(10);
        out.row(
                widths,
                "resources",
                settings.resources().stream()
                        .map(each -> each.name()
                                + (each.selector() == null ? "" : "[" + each.selector() + "]")
                                + (each.optional() ? "(optional)" : ""))
                        .collect(Collectors.joining(" ")));
        out.row(widths, "namespace", all ? "all" : requireNonNullElse(options.namespace, "the context's"));
        out.row(widths, "selector", settings.selector().toString());
        out.row(widths, "enrich", String.join(" ", settings.enrich()));
        out.row(
                widths,
                "redact",
                Stream.concat(
                                settings.redact().stream().map(FieldPath::toString),
                                Stream.of("environment values").filter(unused -> settings.redactEnv()))
                        .collect(Collectors.joining(", ")));
        out.row(
                widths,
                "ignore",
                settings.ignore().stream().map(FieldPath::toString).collect(Collectors.joining(", ")));
        out.row(
                widths,
                "retention",
                settings.retention().age().toSeconds() + " s, "
                        + settings.retention().bytes() + " bytes");
        for (SinkSettings sink : settings.sinks()) {
            out.row(
                    widths,
                    "sink",
                    sink.name(),
                    listed("kinds", sink.route().kinds()),
                    listed("namespaces", sink.route().namespaces()),
                    listed("types", sink.route().types()),
                    sink.payload().format().name().toLowerCase(Locale.ROOT),
                    sink.route().match().size() + " match and "
                            + sink.route().drop().size() + " drop rules");
        }
        return 0;
    }

    private static String listed(String what, Set<String> names) {
        return names.isEmpty() ? "all " + what : what + " " + String.join(",", new TreeSet<>(names));
    }
}
