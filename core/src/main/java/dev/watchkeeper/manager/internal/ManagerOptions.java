package dev.watchkeeper.manager.internal;

import dev.watchkeeper.client.internal.SecretReads;
import dev.watchkeeper.client.internal.write.Destination;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.Cluster;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a manager's builder and its settings have chosen. */
public final class ManagerOptions implements Cloneable {
    public @Nullable Cluster cluster;
    public @Nullable ElectionSpec election;
    public Partitioning partitioning = new Partitioning.Solo();
    public @Nullable StateStore store;
    public @Nullable MeterRegistry registry;
    public @Nullable ObservationRegistry observations;
    public @Nullable InetSocketAddress listen;
    public boolean exposeStatusPage;
    public @Nullable InetSocketAddress metricsListen;
    public @Nullable Path metricsCertificates;
    public Namespaces namespaces = Namespaces.all();
    public Duration shutdownTimeout = Duration.ofSeconds(25);
    public Duration patience = Duration.ofSeconds(30);
    public int workers = 4;

    /** In which the manager prints its plan instead of starting; null if it is to run. */
    public @Nullable String planFormat;

    /** False if a {@link ControllerDriver} runs each reconcile. */
    public boolean startsControllers = true;

    public Embedding embedding = Embedding.NONE;

    /** It is asked once for each cluster. */
    public Supplier<Destination> destinations = () -> Destination.CLUSTER;

    /** A plan shares its manager's, as its reconcilers may use that manager's clients. */
    public Supplier<SecretReads> secretReads = SecretReads::new;

    /** A copy, so that a builder can go on being used. */
    public ManagerOptions copy() {
        try {
            return (ManagerOptions) super.clone();
        } catch (CloneNotSupportedException e) {
            throw new IllegalStateException(e);
        }
    }

    public Cluster cluster() {
        if (cluster == null) {
            cluster = Cluster.fromEnvironment();
        }
        return cluster;
    }
}
