package dev.watchkeeper.examples.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code scripts/check-exploration} runs it. */
@ExtendWith(ControlPlaneExtension.class)
class ExplorationTrial {
    @Test
    void findsNothing(TestCluster cluster) {
        assertThat(Exploration.of(cluster, (manager, run) -> new StamperApplication().stamper(manager, map -> "yes"))
                        .from(new ConfigMapBuilder()
                                .withNewMetadata()
                                .withName("a")
                                .endMetadata()
                                .addToData("colour", "red")
                                .build())
                        .withoutEffect("data")
                        .run()
                        .gaps())
                .isEmpty();
    }
}
