package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cli.config.internal.Kuberc;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.auth.Kubeconfig;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** kubectl's flags for choosing a cluster and a namespace. */
final class ClusterOptions {
    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            description = "Default: KUBECONFIG, ~/.kube/config, or the Pod's service account.")
    @Nullable
    Path kubeconfig;

    @Option(names = "--context", paramLabel = "NAME", description = "The kubeconfig's context.")
    @Nullable
    String context;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NS",
            description = "Default: the context's.")
    @Nullable
    String namespace;

    @Option(
            names = "--kuberc",
            paramLabel = "FILE",
            description = "Says which credential plugins may run. Default: KUBERC, or ~/.kube/kuberc.")
    @Nullable
    Path kuberc;

    private @Nullable Cluster cluster;

    Cluster cluster() {
        if (namespace != null) {
            UsageException.checking(() -> Namespaces.of(requireNonNull(namespace)));
        }
        if (cluster == null) {
            cluster = Cluster.of(Kubeconfig.load(
                    kubeconfig, context, command -> Kuberc.requireAllowed(command, kuberc, System::getenv)));
        }
        return cluster;
    }

    String namespace() {
        return namespace != null ? namespace : cluster().namespace();
    }

    Namespaces namespaces(boolean all) {
        return all ? Namespaces.all() : Namespaces.of(namespace());
    }
}
