package dev.watchkeeper.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeployFilesTest {
    @Test
    void theRolesAreNoWiderThanWhatIsDeclared(@TempDir Path crds, @TempDir Path deploy) throws IOException {
        DeployFiles.of("op", "home", builder -> {
                    Manager manager = builder.namespaces(Namespaces.of("a", "b"))
                            .leaderElection("op")
                            .build();
                    manager.controller(ConfigMap.class)
                            .owns(Service.class)
                            .needs(Node.class, "get")
                            .reads(Watch.of(Secret.class).in("vault").withFields("metadata.name=login"))
                            .reconcile((map, context) -> Result.done());
                    return manager;
                })
                .write(crds.toString(), deploy.toString());

        Map<String, String> roles = Yaml.read(deploy.resolve("role.yaml")).stream()
                .filter(object -> object.has("rules"))
                .collect(Collectors.toMap(
                        role -> role.at("/metadata/namespace").asString(""), role -> Json.text(role.get("rules"))));
        assertThat(roles).containsOnlyKeys("", "a", "b", "home", "vault");
        assertThat(roles.get(""))
                .contains("nodes")
                .doesNotContain("secrets", "services", "configmaps", "leases", "events");
        assertThat(roles.get("a")).isEqualTo(roles.get("b")).contains("services", "configmaps", "events");
        assertThat(roles.get("vault")).contains("\"resourceNames\":[\"login\"]", "secrets");
        assertThat(roles.get("home")).contains("leases");
    }
}
