package dev.watchkeeper.transport;

import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.transport.internal.auth.Kubeconfig;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a cluster is and how to treat it. It is only a description: managers, informers and clients open connections of
 * their own from it, and close them. Immutable.
 */
public final class Cluster {
    private static final Duration STALL_TIMEOUT = Duration.ofSeconds(40);

    private final Config config;
    private final String namespace;
    private final Duration stallTimeout;
    private final double requestsPerSecond;
    private final int burst;

    private final @Nullable KubernetesSerialization serialization;

    private Cluster(
            Config config,
            @Nullable String namespace,
            Duration stallTimeout,
            double requestsPerSecond,
            int burst,
            @Nullable KubernetesSerialization serialization) {
        this.serialization = serialization;
        this.config = config;
        this.namespace = namespace == null || namespace.isEmpty() ? "default" : namespace;
        this.stallTimeout = stallTimeout;
        this.requestsPerSecond = requestsPerSecond;
        this.burst = burst;
    }

    /** The cluster that kubectl would use: {@code KUBECONFIG}, {@code ~/.kube/config}, or the Pod's service account. */
    public static Cluster fromEnvironment() {
        return fromKubeconfig(null, null);
    }

    /**
     * A kubeconfig's cluster.
     *
     * @param file the file, or null to look where kubectl does
     * @param context the context, or null for the current one
     * @throws IllegalArgumentException if the file or the context is missing or unreadable
     */
    public static Cluster fromKubeconfig(@Nullable Path file, @Nullable String context) {
        return of(Kubeconfig.load(file, context));
    }

    /** Borrows a client's configuration and its serialisation, and none of its connections. */
    public static Cluster of(KubernetesClient client) {
        return new Cluster(
                client.getConfiguration(),
                client.getNamespace(),
                STALL_TIMEOUT,
                0,
                0,
                client.getKubernetesSerialization());
    }

    /** A cluster from fabric8's configuration, which must not be changed afterwards. */
    public static Cluster of(Config config) {
        return new Cluster(config, config.getNamespace(), STALL_TIMEOUT, 0, 0, null);
    }

    /** How long a connection may be silent before it counts as stalled: 40 s by default, and at least 2 s. */
    public Cluster withStallTimeout(Duration timeout) {
        if (timeout.compareTo(Duration.ofSeconds(2)) < 0 || timeout.compareTo(Duration.ofHours(1)) > 0) {
            throw new IllegalArgumentException("the stall timeout must be from 2 s to 1 h, not " + timeout);
        }
        return new Cluster(config, namespace, timeout, requestsPerSecond, burst, serialization);
    }

    /** Limits requests, other than watches and Lease renewals. There is no limit by default. */
    public Cluster withRateLimit(double requestsPerSecond, int burst) {
        TokenBucket.check(requestsPerSecond, burst);
        return new Cluster(config, namespace, stallTimeout, requestsPerSecond, burst, serialization);
    }

    /**
     * Reads and writes your classes with this serialisation's mapper, such as one that has Kotlin's module. Unknown
     * fields are ignored whatever its settings.
     */
    public Cluster withSerialization(KubernetesSerialization chosen) {
        return new Cluster(config, namespace, stallTimeout, requestsPerSecond, burst, chosen);
    }

    /** Empty if classes are read and written with fabric8's default settings. */
    public Optional<KubernetesSerialization> serialization() {
        return Optional.ofNullable(serialization);
    }

    /** The address and credentials, from which a fabric8 client of your own can be built. */
    public Config config() {
        return config;
    }

    /** The context's or the Pod's namespace; {@code default} if there is none. */
    public String namespace() {
        return namespace;
    }

    /** See {@link #withStallTimeout}. */
    public Duration stallTimeout() {
        return stallTimeout;
    }

    /** The rate limit; 0 if there is none. */
    public double requestsPerSecond() {
        return requestsPerSecond;
    }

    /** The rate limit's burst; 0 if there is no limit. */
    public int burst() {
        return burst;
    }
}
