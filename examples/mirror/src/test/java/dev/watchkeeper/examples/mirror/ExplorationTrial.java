package dev.watchkeeper.examples.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code scripts/check-exploration} runs it. */
@ExtendWith(ControlPlaneExtension.class)
class ExplorationTrial {
    @Test
    void findsNothing(TestCluster cluster) throws IOException {
        try (ControlPlane member =
                ControlPlane.builder().withoutControllerManager().start()) {
            Secret credentials = new SecretBuilder()
                    .withNewMetadata()
                    .withName("east")
                    .addToLabels(Mirror.MEMBER, "yes")
                    .endMetadata()
                    .addToStringData("kubeconfig", Files.readString(member.kubeconfig()))
                    .build();
            ConfigMap source = new ConfigMapBuilder()
                    .withNewMetadata()
                    .withName("a")
                    .addToLabels(Mirror.COPY, "yes")
                    .endMetadata()
                    .addToData("colour", "red")
                    .build();
            Exploration.Coverage coverage = Exploration.of(cluster, (manager, run) -> {
                        member.client()
                                .resource(new NamespaceBuilder()
                                        .withNewMetadata()
                                        .withName(run.namespace())
                                        .endMetadata()
                                        .build())
                                .serverSideApply();
                        Mirror.install(manager);
                    })
                    .from(credentials, source)
                    .observing(
                            run -> member.client().configMaps().inNamespace(run.namespace()).list().getItems().stream()
                                    .collect(Collectors.toMap(
                                            map -> map.getMetadata().getName(), ConfigMap::getData)))
                    .within(Duration.ofMinutes(10))
                    .run();
            assertThat(coverage.gaps()).noneMatch(gap -> gap.contains("budget"));
        }
    }
}
