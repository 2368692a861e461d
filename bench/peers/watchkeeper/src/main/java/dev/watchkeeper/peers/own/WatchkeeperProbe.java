package dev.watchkeeper.peers.own;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.probe.internal.OperatorProbe;
import dev.watchkeeper.probe.internal.Probe;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The scenarios on Watchkeeper, and one more: {@code relist KUBECONFIG}, the live heap at the height of a relist. */
public final class WatchkeeperProbe extends Probe {
    @Group("zelda.io")
    @Version("v1")
    @Plural("zservices")
    public static final class ZService extends CustomResource<Spec, Status> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    public record Spec(String image, int replicas, int port) {}

    public record Status(int pods) {}

    public static void main(String[] args) throws Exception {
        if (args[0].equals("relist")) {
            relist(Path.of(args[1]));
        } else if (OperatorProbe.hasScenario(args[0])) {
            new WatchkeeperOperator().run(args);
        } else {
            new WatchkeeperProbe().run(args);
        }
    }

    @Override
    protected Cached sync(
            Path kubeconfig, String resource, String selector, boolean managedFields, @Nullable Runnable onEvent)
            throws InterruptedException {
        Kind<? extends HasMetadata> kind = switch (resource) {
            case "pods" -> Kind.of(Pod.class);
            case "configmaps" -> Kind.of(ConfigMap.class);
            case "deployments" -> Kind.of(Deployment.class);
            case "certificates" -> Kind.of("cert-manager.io/v1", "Certificate");
            default -> Kind.of(ZService.class);
        };
        Watch<? extends HasMetadata> watch = Watch.of(kind).withLabels(selector);
        if (managedFields) {
            watch = watch.withManagedFields();
        }
        return fill(Informer.open(Cluster.fromKubeconfig(kubeconfig, null), watch), onEvent);
    }

    private static <T extends HasMetadata> Cached fill(Informer<T> informer, @Nullable Runnable onEvent)
            throws InterruptedException {
        if (onEvent != null) {
            informer.subscribe(Delivery.everyChange(), change -> onEvent.run());
        } else {
            informer.awaitSync(Duration.ofMinutes(5));
        }
        return new Cached(
                () -> informer.list().size(),
                () -> {
                    List<Snapshot<T>> all = informer.list();
                    return i -> all.get(i % all.size()).decode();
                },
                apps -> {
                    Selector selector = Selector.parse(APP + " in (" + String.join(",", apps) + ")");
                    return () -> informer.list(selector).size();
                });
    }

    @Override
    protected void control(Path kubeconfig, boolean configMaps, boolean child, Work work) {
        Manager manager = Manager.builder()
                .cluster(Cluster.fromKubeconfig(kubeconfig, null))
                .build();
        if (configMaps) {
            manager.controller(ConfigMap.class).workers(WORKERS).reconcile((map, context) -> result(map, work));
        } else {
            ControllerBuilder<ZService> services = manager.controller(
                            Watch.of(ZService.class).withLabels("hot=true"))
                    .workers(WORKERS);
            (child ? services.owns(Watch.of(ConfigMap.class).withLabels("hot=true")) : services)
                    .reconcile((service, context) -> {
                        if (child) {
                            context.applyAll(List.of(new ConfigMapBuilder()
                                    .withNewMetadata()
                                    .withName(service.getMetadata().getName())
                                    .addToLabels("hot", "true")
                                    .endMetadata()
                                    .addToData("image", service.getSpec().image())
                                    .build()));
                            context.applyStatus(new Status(1));
                        }
                        return result(service, work);
                    });
        }
        manager.start();
    }

    private static Result result(HasMetadata object, Work work) throws InterruptedException {
        return work.again(object.getMetadata().getLabels()) ? Result.againAfter(Duration.ZERO) : Result.done();
    }

    /**
     * The last object of each list is new, so the index is asked about it when the new table is complete and the old
     * still in place.
     */
    private static void relist(Path kubeconfig) throws Exception {
        var lists = new AtomicInteger();
        var peak = new CompletableFuture<Long>();
        var relisted = new CountDownLatch(1);
        try (Manager manager = Manager.builder()
                .cluster(Cluster.fromKubeconfig(kubeconfig, null))
                .build()) {
            Informer<Pod> informer = manager.informer(Pod.class);
            informer.addIndex(pod -> {
                if (pod.name().startsWith(LAST_OF_LIST) && lists.incrementAndGet() == 2) {
                    peak.complete(liveHeap());
                }
                return List.of();
            });
            informer.subscribe(change -> {
                if (change instanceof Change.Added<Pod> added && added.inferred()) {
                    relisted.countDown();
                }
            });
            manager.start();
            relisted.await();
            System.out.println("{\"peakOverSteady\":" + (double) peak.get() / liveHeap() + "}");
        }
    }
}
