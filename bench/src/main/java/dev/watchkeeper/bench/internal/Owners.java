package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;

/** The job's ZServices, and the checks that an operator has done its work on them. */
record Owners(ControlPlane plane, int count) {
    private static final String NAMESPACE = "default";

    /** Gives every owner the image and the replica count of a revision, counted from 1. */
    void write(int revision) throws InterruptedException, ExecutionException {
        Loader.load(
                plane,
                count,
                (client, number) -> client.apply(ZService.of(
                        NAMESPACE,
                        name(number),
                        new ZService.Spec(image(name(number), revision), revision, 8000 + number % 1000))));
    }

    private static String name(int number) {
        return "service-" + number;
    }

    private static String image(String name, int revision) {
        return "example.com/" + name + ":" + revision;
    }

    /** Whether each owner's status shows the revision, and it has its three children in that state. */
    boolean areAt(int revision) {
        try (Manager manager =
                Manager.builder().cluster(Cluster.of(plane.config())).build()) {
            Client client = manager.client();
            return all(
                            client,
                            ZService.class,
                            owner -> owner.getStatus() != null
                                    && owner.getStatus().pods() == revision)
                    && all(
                            client,
                            ConfigMap.class,
                            map -> isOwned(map)
                                    && image(map.getMetadata().getName(), revision)
                                            .equals(map.getData().get("image")))
                    && all(
                            client,
                            Service.class,
                            service -> isOwned(service)
                                    && service.getSpec()
                                            .getSelector()
                                            .containsValue(service.getMetadata().getName()))
                    && all(
                            client,
                            Deployment.class,
                            deployment ->
                                    isOwned(deployment) && deployment.getSpec().getReplicas() == revision);
        }
    }

    private <T extends HasMetadata> boolean all(Client client, Class<T> type, Predicate<T> right) {
        return client.fetchAll(type, NAMESPACE, Selector.parse("")).stream()
                        .filter(right)
                        .count()
                == count;
    }

    private static boolean isOwned(HasMetadata child) {
        return !child.getMetadata().getOwnerReferences().isEmpty();
    }

    /** Deletes a ConfigMap, and changes a Service and a Deployment, each of another owner. */
    void disturb() {
        KubernetesClient client = plane.client();
        PatchContext merge = PatchContext.of(PatchType.JSON_MERGE);
        client.configMaps().withName(name(0)).delete();
        client.services()
                .withName(name(1))
                .patch(merge, "{\"spec\":{\"selector\":{\"app.kubernetes.io/name\":\"other\"}}}");
        client.apps().deployments().withName(name(2)).patch(merge, "{\"spec\":{\"replicas\":99}}");
    }
}
