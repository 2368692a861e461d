package dev.watchkeeper.examples.zservice;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.controller.TerminalException;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import java.util.Map;

/** What a ZService should own. */
final class Children {
    private Children() {}

    static Deployment deployment(ZService service) {
        if (service.getSpec() == null) {
            throw new TerminalException("spec.image is required");
        }
        return new DeploymentBuilder()
                .withMetadata(metadata(service))
                .withNewSpec()
                .withReplicas(requireNonNullElse(service.getSpec().replicas(), 1))
                .withNewSelector()
                .withMatchLabels(labels(service))
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .withLabels(labels(service))
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("app")
                .withImage(service.getSpec().image())
                .addNewPort()
                .withContainerPort(port(service))
                .endPort()
                .endContainer()
                .endSpec()
                .endTemplate()
                .endSpec()
                .build();
    }

    static Service service(ZService service) {
        return new ServiceBuilder()
                .withMetadata(metadata(service))
                .withNewSpec()
                .withSelector(labels(service))
                .addNewPort()
                .withPort(port(service))
                .endPort()
                .endSpec()
                .build();
    }

    private static ObjectMeta metadata(ZService service) {
        return new ObjectMetaBuilder()
                .withName(service.getMetadata().getName())
                .withLabels(labels(service))
                .build();
    }

    private static Map<String, String> labels(ZService service) {
        return Map.of(ZServiceOperator.LABEL, service.getMetadata().getName());
    }

    private static int port(ZService service) {
        return requireNonNullElse(service.getSpec().port(), 80);
    }
}
