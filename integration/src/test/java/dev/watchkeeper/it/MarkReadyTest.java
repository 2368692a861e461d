package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.testkit.InMemoryCluster;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import org.junit.jupiter.api.Test;

class MarkReadyTest extends ClusterTest {
    private final Pod bare =
            new PodBuilder().withNewMetadata().withName("web").endMetadata().build();

    @Test
    void aPodIsReadyWhateverItsRestartPolicy() {
        admin.create(bare.edit()
                .withNewSpec()
                .withRestartPolicy("Never")
                .addNewContainer()
                .withName("c")
                .withImage("i")
                .endContainer()
                .endSpec()
                .build());
        cluster.markReady(Pod.class, "web");
        Pod pod = admin.fetch(Pod.class, key("web")).orElseThrow();
        assertThat(Rollout.of(pod)).matches(Rollout::isDone);
        assertThat(pod.getStatus().getContainerStatuses()).singleElement().matches(status -> status.getReady());
    }

    @Test
    void aPodInMemoryNeedsNoSpecForThat() {
        try (var memory = InMemoryCluster.running(manager -> manager.informer(Pod.class))) {
            memory.give(bare);
            memory.markReady(Pod.class, "web");
            assertThat(Rollout.of(memory.get(Pod.class, "web").orElseThrow())).matches(Rollout::isDone);
        }
    }
}
