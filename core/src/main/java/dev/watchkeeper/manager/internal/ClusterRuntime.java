package dev.watchkeeper.manager.internal;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.EventRecorder;
import dev.watchkeeper.client.internal.SecretPatch;
import dev.watchkeeper.client.internal.SecretReads;
import dev.watchkeeper.client.internal.write.Destination;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.internal.InformerOptions;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.informer.internal.reflector.HttpListWatcher;
import dev.watchkeeper.informer.internal.storage.Provenance;
import dev.watchkeeper.informer.internal.storage.Storage;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.leader.internal.HttpLeaseStore;
import dev.watchkeeper.leader.internal.LeaseStore;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.http.Interceptor;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One cluster's transport, informers and write path. */
public final class ClusterRuntime {
    private static final Duration LAST_COMMITS = Duration.ofSeconds(5);

    /**
     * How the cluster is used.
     *
     * @param elected whether leadership decides who may write to the store
     * @param onRefusal hears that stored state cannot be used
     */
    public record Options(
            Namespaces namespaces,
            @Nullable StateStore store,
            boolean elected,
            RequestObserver observer,
            Consumer<StateException> onRefusal,
            Claims claims,
            SecretReads secretReads,
            Destination destination) {}

    private final Cluster cluster;
    private final Scheduler scheduler;
    private final RestClient server;
    private final JsonCodec classes;
    private final SecretReads secretReads;
    private final Destination destination;
    private final @Nullable Storage storage;
    private final InformerRegistry informers;

    private volatile @Nullable String id;

    @GuardedBy("this")
    private @Nullable KubernetesClient fabric8;

    @GuardedBy("this")
    private boolean closed;

    public ClusterRuntime(Cluster cluster, Transport wire, Scheduler scheduler, Options options) {
        this.cluster = cluster;
        secretReads = options.secretReads();
        classes = options.destination().observing(secretReads.observing(JsonCodec.of(cluster.serialization())));
        this.scheduler = scheduler;
        destination = options.destination();
        server = RestClient.over(destination.guarding(wire), cluster, options.observer(), scheduler.clock());
        StateStore store = options.store();
        storage = store == null
                ? null
                : Storage.provider()
                        .open(
                                store,
                                spec -> Provenance.of(server, cluster).watching(spec),
                                options.elected(),
                                scheduler,
                                options.onRefusal());
        informers = new InformerRegistry(new InformerOptions(
                HttpListWatcher.factory(server),
                classes,
                scheduler,
                cluster.stallTimeout(),
                options.namespaces(),
                requireNonNullElse(storage, ProgressLog.Factory.NONE),
                options.onRefusal(),
                options.claims()));

        if (!options.elected()) {
            informers.lead(Permit.ALWAYS);
        }
    }

    /** For informers alone: it has no election, and reports to no manager. */
    public static ClusterRuntime standalone(Cluster cluster, @Nullable StateStore store, Scheduler scheduler) {
        var claims = new Claims(new Partitioning.Solo(), scheduler.clock());
        return new ClusterRuntime(
                cluster,
                new HttpTransport(cluster, scheduler),
                scheduler,
                new Options(
                        Namespaces.all(),
                        store,
                        false,
                        RequestObserver.NONE,
                        refusal -> {},
                        claims,
                        new SecretReads(),
                        Destination.CLUSTER));
    }

    public Destination destination() {
        return destination;
    }

    public Cluster cluster() {
        return cluster;
    }

    public RestClient server() {
        return server;
    }

    public InformerRegistry informers() {
        return informers;
    }

    /** The first call makes it, and that call's {@code guard} sees all its requests and objects. */
    public synchronized <G extends Interceptor & Destination> KubernetesClient fabric8(G guard) {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
        if (fabric8 == null) {
            JsonCodec observed = guard.observing(classes);
            fabric8 = new KubernetesClientBuilder()
                    .withConfig(cluster.config())
                    .withHttpClientBuilderConsumer(http -> http.addOrReplaceInterceptor("watchkeeper", guard)
                            .addOrReplaceInterceptor("watchkeeper-secrets", SecretPatch.observer(observed)))
                    .withKubernetesSerialization(observed.serialization())
                    .build();
        }
        return fabric8;
    }

    public LeaseStore leases(ElectionSpec election) {
        return new HttpLeaseStore(server, election, cluster.namespace(), scheduler.clock());
    }

    /** What controllers of this cluster need. An informer that stands alone never loads any of it. */
    public ControllerServices services(
            Claims claims, Duration drainTimeout, @Nullable ObservationRegistry observations, String member) {
        return new ControllerServices(
                informers,
                ConcurrentHashMap.newKeySet(),
                new Clients(server, informers, classes, scheduler, cluster.namespace(), destination),
                new EventRecorder(server, scheduler, !destination.isDryRun()),
                secretReads,
                storage,
                claims,
                scheduler,
                drainTimeout,
                observations,
                member,
                this::id);
    }

    private String id() {
        String known = id;
        if (known == null) {
            known = Provenance.of(server, cluster).clusterId();
            id = known;
        }
        return known;
    }

    /** Completes when their progress has been stored. */
    public CompletableFuture<?> stopInformers() {
        return informers.close();
    }

    /** Stops the informers, gives their last commits a few seconds, and closes every connection. */
    public void close() {
        Deadline.after(scheduler.clock(), LAST_COMMITS).await(stopInformers());
        server.close();
        synchronized (this) {
            closed = true;
            if (fabric8 != null) {
                fabric8.close();
            }
        }
    }
}
