package dev.watchkeeper.cli.demo.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.doctor.internal.Doctor;
import dev.watchkeeper.cli.doctor.internal.Fetcher;
import dev.watchkeeper.cli.doctor.internal.Verdict;
import dev.watchkeeper.cli.io.internal.Crds;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.examples.middleware.Engine;
import dev.watchkeeper.examples.middleware.MiddlewareOperator;
import dev.watchkeeper.examples.zservice.DnsRegistry;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.examples.zservice.ZServiceOperator;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionBuilder;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The slow operator, which says why. */
record SlowScene(Stage stage) {
    private static final int OBJECTS = 30;

    /**
     * On someone else's cluster the MySQL CRD is not ours to install, so the ZService operator is throttled instead.
     */
    void play(boolean ownCluster) throws Exception {
        stage.heading("The slow operator");
        stage.say("Give the " + (ownCluster ? "Middleware" : "ZService") + " operator " + OBJECTS
                + " objects, and limit it to 10 requests a second.");
        if (ownCluster) {
            Crds.awaitEstablished(stage.client, stage.client.apply(mysqlCrd()));
        }
        List<HasMetadata> created = new ArrayList<>();
        for (int i = 0; i < OBJECTS; i++) {
            created.add(stage.client.create(
                    ownCluster
                            ? mysql("db-" + i)
                            : ZService.of(stage.namespace, "app-" + i, new ZService.Spec("example.com/app:1", 0, 80))));
        }
        try (Manager manager = stage.manager()
                .cluster(stage.cluster.withRateLimit(10, 10))
                .diagnoseAfter(Duration.ofSeconds(1))
                .listen("127.0.0.1", 0)
                .build()) {
            if (ownCluster) {
                MiddlewareOperator.install(manager);
            } else {
                ZServiceOperator.install(manager, new DnsRegistry(stage.scratch.resolve("slow")));
            }
            URI address = URI.create("http://127.0.0.1:"
                    + manager.start().address().orElseThrow().getPort());
            stage.say("Run `watchkeeper doctor " + address + "`.");
            List<Finding> found = new ArrayList<>();
            stage.expect(
                    "it names the cause:",
                    () -> found.addAll(
                            Doctor.examine(address, new Fetcher(null, null), Duration.ofSeconds(1)).findings().stream()
                                    .filter(finding -> finding.code().equals("client-throttling"))
                                    .toList()));
            for (String line : new Verdict(found, List.of(), List.of(), List.of()).describe()) {
                stage.say("    " + line);
            }
        }
        for (HasMetadata object : ownCluster ? List.<HasMetadata>of() : created) {
            stage.client.patch(object, Map.of("metadata", Map.of("finalizers", List.of())));
        }
    }

    private GenericKubernetesResource mysql(String name) {
        return new GenericKubernetesResourceBuilder()
                .withApiVersion(Engine.MYSQL.kind().apiVersion())
                .withKind(Engine.MYSQL.kind().name())
                .withNewMetadata()
                .withNamespace(stage.namespace)
                .withName(name)
                .endMetadata()
                .addToAdditionalProperties("spec", Map.of("replicas", 3))
                .build();
    }

    /** A stand-in without a schema. */
    private static CustomResourceDefinition mysqlCrd() {
        String group = Engine.MYSQL.kind().group();
        return new CustomResourceDefinitionBuilder()
                .withNewMetadata()
                .withName("mysqlclusters." + group)
                .endMetadata()
                .withNewSpec()
                .withGroup(group)
                .withScope("Namespaced")
                .withNewNames()
                .withKind(Engine.MYSQL.kind().name())
                .withPlural("mysqlclusters")
                .endNames()
                .addNewVersion()
                .withName("v1alpha1")
                .withServed(true)
                .withStorage(true)
                .withNewSchema()
                .withNewOpenAPIV3Schema()
                .withType("object")
                .withXKubernetesPreserveUnknownFields(true)
                .endOpenAPIV3Schema()
                .endSchema()
                .endVersion()
                .endSpec()
                .build();
    }
}
