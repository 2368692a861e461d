package dev.watchkeeper.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class MetadataTest {
    @Test
    void theIdeIsToldOfEverySettingThatIsRead() throws IOException {
        Set<String> read = new HashSet<>(Set.of("watchkeeper.enabled"));
        Manager.builder()
                .cluster(Cluster.of(Config.empty()))
                .settings(name -> {
                    read.add(name);
                    return null;
                })
                .build()
                .close();

        JsonNode metadata = Json.tree(
                Files.readAllBytes(Path.of("src/main/resources/META-INF/spring-configuration-metadata.json")));

        assertThat(metadata.path("properties")
                        .valueStream()
                        .map(property -> property.path("name").asString()))
                .containsExactlyInAnyOrderElementsOf(read);
    }
}
