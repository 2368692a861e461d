package dev.watchkeeper.examples.switching;

import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A web site: a Deployment, and a name in a registry outside the cluster. */
@Group("switching.example.com")
@Version("v1")
public final class Site extends CustomResource<Site.Spec, Site.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    /** The banner becomes a variable of the container, if there is one. */
    public record Spec(String image, int replicas, @Nullable String banner) {}

    /** The image that was last rolled out. */
    public record Status(String image) {}

    Deployment deployment() {
        Map<String, String> labels = Map.of("site", getMetadata().getName());
        return new DeploymentBuilder()
                .withNewMetadata()
                .withName(getMetadata().getName())
                .withNamespace(getMetadata().getNamespace())
                .endMetadata()
                .withNewSpec()
                .withReplicas(getSpec().replicas())
                .withNewSelector()
                .withMatchLabels(labels)
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .withLabels(labels)
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("web")
                .withImage(getSpec().image())
                .withEnv(
                        getSpec().banner() == null
                                ? List.of()
                                : List.of(new io.fabric8.kubernetes.api.model.EnvVar(
                                        "BANNER", getSpec().banner(), null)))
                .endContainer()
                .endSpec()
                .endTemplate()
                .endSpec()
                .build();
    }
}
