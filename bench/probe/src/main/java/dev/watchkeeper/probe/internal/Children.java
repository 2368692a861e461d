package dev.watchkeeper.probe.internal;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import java.util.Map;

/** What an owner should have in the {@code job} scenario. The Go peer's {@code job.go} builds the same. */
public final class Children {
    private Children() {}

    public static ConfigMap configMap(HasMetadata owner, String image) {
        return new ConfigMapBuilder()
                .withMetadata(metadata(owner))
                .addToData("image", image)
                .build();
    }

    public static Service service(HasMetadata owner, int port) {
        return new ServiceBuilder()
                .withMetadata(metadata(owner))
                .withNewSpec()
                .withClusterIP("None")
                .withSelector(labels(owner))
                .addNewPort()
                .withPort(port)
                .withProtocol("TCP")
                .endPort()
                .endSpec()
                .build();
    }

    public static Deployment deployment(HasMetadata owner, String image, int replicas, int port) {
        return new DeploymentBuilder()
                .withMetadata(metadata(owner))
                .withNewSpec()
                .withReplicas(replicas)
                .withNewSelector()
                .withMatchLabels(labels(owner))
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .withLabels(labels(owner))
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("app")
                .withImage(image)
                .addNewPort()
                .withContainerPort(port)
                .withProtocol("TCP")
                .endPort()
                .endContainer()
                .endSpec()
                .endTemplate()
                .endSpec()
                .build();
    }

    private static ObjectMeta metadata(HasMetadata owner) {
        return new ObjectMetaBuilder()
                .withNamespace(owner.getMetadata().getNamespace())
                .withName(owner.getMetadata().getName())
                .withLabels(labels(owner))
                .build();
    }

    private static Map<String, String> labels(HasMetadata owner) {
        return Map.of(Probe.APP, owner.getMetadata().getName());
    }
}
