package dev.watchkeeper.examples.kotlin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.InMemoryCluster;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

class GreetingTest {
    @Test
    @ExtendWith(ControlPlaneExtension.class)
    void aDataClassIsReadWithItsDefaultsAndWrittenWithItsNames(TestCluster cluster) {
        Manager manager = cluster.closing(cluster.builder()
                .cluster(Cluster.of(cluster.config()).withSerialization(GreetingKt.serialization()))
                .build());
        GreetingKt.install(manager);
        manager.start();

        var stored = cluster.client()
                .resource(
                        "{\"apiVersion\": \"kotlin.example.com/v1\", \"kind\": \"Greeting\", \"metadata\": {\"name\": \"a\"}, \"spec\": {\"name\": \"Kotlin\"}}")
                .create();

        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(manager.client()
                                .fetch(Kind.of("kotlin.example.com/v1", "Greeting"), Key.of(stored))
                                .orElseThrow()
                                .getAdditionalProperties())
                        .containsEntry("status", Map.of("text", "Hello, Kotlin", "isLoud", false)));
    }

    @Test
    void andInMemory() throws Exception {
        try (var cluster = InMemoryCluster.running(GreetingKt.serialization(), GreetingKt::install)) {
            var greeting = new Greeting();
            greeting.getMetadata().setName("a");
            greeting.setSpec(new GreetingSpec("Kotlin", "Hi!"));

            cluster.reconcile(cluster.give(greeting));

            assertThat(cluster.get(Greeting.class, "a").orElseThrow().getStatus())
                    .isEqualTo(new GreetingStatus("Hi!, Kotlin", true));
        }
    }
}
