package dev.watchkeeper.peers.own;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.peers.own.WatchkeeperProbe.Spec;
import dev.watchkeeper.peers.own.WatchkeeperProbe.Status;
import dev.watchkeeper.peers.own.WatchkeeperProbe.ZService;
import dev.watchkeeper.probe.internal.Children;
import dev.watchkeeper.probe.internal.OperatorProbe;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The operator's scenarios on Watchkeeper. */
final class WatchkeeperOperator extends OperatorProbe {
    private static Manager manager(Path kubeconfig) {
        return Manager.builder()
                .cluster(Cluster.fromKubeconfig(kubeconfig, null))
                .build();
    }

    @Override
    protected void operate(Path kubeconfig, Consumer<String> reconciled) {
        Manager manager = manager(kubeconfig);
        manager.controller(ZService.class)
                .workers(WORKERS)
                .owns(ConfigMap.class)
                .owns(Service.class)
                .owns(Deployment.class)
                .reconcile((owner, context) -> {
                    Spec spec = owner.getSpec();
                    context.applyAll(List.of(
                            Children.configMap(owner, spec.image()),
                            Children.service(owner, spec.port()),
                            Children.deployment(owner, spec.image(), spec.replicas(), spec.port())));
                    context.applyStatus(new Status(spec.replicas()));
                    reconciled.accept(owner.getMetadata().getName());
                    return Result.done();
                });
        manager.start();
    }

    @Override
    protected void watch(Path kubeconfig, List<String> kinds) throws InterruptedException {
        Manager manager = manager(kubeconfig);
        List<Informer<GenericKubernetesResource>> informers = kinds.stream()
                .map(kind -> manager.informer(Watch.of(Kind.of(IDLE_GROUP + "/v1", kind))))
                .toList();
        manager.start();
        for (Informer<GenericKubernetesResource> informer : informers) {
            informer.awaitSync(Duration.ofMinutes(5));
        }
    }

    @Override
    protected void controlPods(Path kubeconfig, Consumer<Map<String, String>> reconciled) {
        Manager manager = manager(kubeconfig);
        manager.controller(Pod.class).workers(WORKERS).reconcile((pod, context) -> {
            reconciled.accept(pod.getMetadata().getLabels());
            return Result.done();
        });
        manager.start();
    }
}
