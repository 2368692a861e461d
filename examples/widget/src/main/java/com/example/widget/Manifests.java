package com.example.widget;

import dev.watchkeeper.Manager;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Writes the CRDs and the role. The build runs it, with the generator's directory and that of the manifests. */
public final class Manifests {
    private static final String HEADER = "# Written by the build. Change the Java code instead.\n";

    private Manifests() {}

    public static void main(String[] args) throws IOException {
        Files.writeString(Path.of(args[1], "crds.yaml"), HEADER + crds(Path.of(args[0])));
        Files.writeString(Path.of(args[1], "role.yaml"), HEADER + role());
    }

    private static String crds(Path generated) throws IOException {
        var yaml = new StringBuilder();
        try (Stream<Path> files = Files.list(generated)) {
            for (Path file : files.sorted().toList()) {
                yaml.append("---\n").append(Files.readString(file).replaceFirst("^#.*\\R", ""));
            }
        }
        return yaml.toString();
    }

    /** The manager is never started, so it needs no cluster. */
    private static String role() {
        try (Manager manager = WidgetOperator.configure(Manager.builder().cluster(Cluster.of(Config.empty())))) {
            return new KubernetesSerialization()
                    .asYaml(new ClusterRoleBuilder()
                            .withNewMetadata()
                            .withName("widget-operator")
                            .endMetadata()
                            .withRules(manager.rbacRules())
                            .build());
        }
    }
}
