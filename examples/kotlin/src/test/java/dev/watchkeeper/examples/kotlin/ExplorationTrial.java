package dev.watchkeeper.examples.kotlin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code scripts/check-exploration} runs it. */
@ExtendWith(ControlPlaneExtension.class)
class ExplorationTrial {
    @Test
    void findsNothing(TestCluster cluster) {
        var greeting = new Greeting();
        greeting.getMetadata().setName("a");
        greeting.setSpec(new GreetingSpec("Kotlin", "Hi"));
        assertThat(Exploration.of(cluster, (manager, run) -> GreetingKt.install(manager))
                        .withSerialization(GreetingKt.serialization())
                        .from(greeting)
                        .run()
                        .gaps())
                .isEmpty();
    }
}
