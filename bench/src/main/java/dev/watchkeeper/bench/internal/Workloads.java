package dev.watchkeeper.bench.internal;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.api.model.apps.DeploymentCondition;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;

/** Generates the one Deployment and the one cert-manager Certificate of each of {@link Pods}' workloads. */
final class Workloads {
    private final Pod pod;
    private final String app;
    private final Random random;
    private final Instant created;

    Workloads(int number) {
        pod = Pods.number(number * 10);
        app = requireNonNull(pod.getMetadata().getLabels().get("app.kubernetes.io/name"));
        random = new Random(new SplittableRandom(number).nextLong());
        created = Instant.parse("2025-01-01T00:00:00Z").plusSeconds(random.nextInt(9_000_000));
    }

    private ObjectMeta metadata() {
        return new ObjectMetaBuilder()
                .withNamespace(pod.getMetadata().getNamespace())
                .withName(app)
                .withLabels(pod.getMetadata().getLabels())
                .removeFromLabels("pod-template-hash")
                .build();
    }

    Deployment deployment() {
        int replicas = 1 + random.nextInt(12);
        String updated = created.plusSeconds(random.nextInt(900_000)).toString();
        String replicaSet = pod.getMetadata().getOwnerReferences().get(0).getName();
        return new DeploymentBuilder()
                .withNewMetadataLike(metadata())
                .addToAnnotations("deployment.kubernetes.io/revision", Integer.toString(1 + random.nextInt(90)))
                .endMetadata()
                .withNewSpec()
                .withReplicas(replicas)
                .withNewSelector()
                .addToMatchLabels("app.kubernetes.io/name", app)
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .withLabels(metadata().getLabels())
                .withAnnotations(pod.getMetadata().getAnnotations())
                .endMetadata()
                .withSpec(pod.getSpec().edit().withNodeName(null).build())
                .endTemplate()
                .endSpec()
                .withNewStatus()
                .withObservedGeneration(1L)
                .withReplicas(replicas)
                .withUpdatedReplicas(replicas)
                .withReadyReplicas(replicas)
                .withAvailableReplicas(replicas)
                .addToConditions(new DeploymentCondition(
                        updated,
                        updated,
                        "Deployment has minimum availability.",
                        "MinimumReplicasAvailable",
                        "True",
                        "Available"))
                .addToConditions(new DeploymentCondition(
                        created.toString(),
                        updated,
                        "ReplicaSet \"" + replicaSet + "\" has successfully progressed.",
                        "NewReplicaSetAvailable",
                        "True",
                        "Progressing"))
                .endStatus()
                .build();
    }

    GenericKubernetesResource certificate() {
        String service = app + "." + pod.getMetadata().getNamespace();
        boolean internal = random.nextBoolean();
        return new GenericKubernetesResourceBuilder()
                .withApiVersion("cert-manager.io/v1")
                .withKind("Certificate")
                .withMetadata(metadata())
                .addToAdditionalProperties(
                        "spec",
                        Map.of(
                                "secretName",
                                app + "-tls",
                                "dnsNames",
                                internal
                                        ? List.of(app, service + ".svc", service + ".svc.cluster.local")
                                        : List.of(service + ".example.com"),
                                "duration",
                                "2160h0m0s",
                                "renewBefore",
                                "360h0m0s",
                                "usages",
                                internal
                                        ? List.of("server auth", "client auth")
                                        : List.of("digital signature", "key encipherment"),
                                "privateKey",
                                random.nextBoolean()
                                        ? Map.of("algorithm", "RSA", "size", 2048)
                                        : Map.of("algorithm", "ECDSA", "size", 256, "rotationPolicy", "Always"),
                                "issuerRef",
                                Map.of(
                                        "group",
                                        "cert-manager.io",
                                        "kind",
                                        internal ? "Issuer" : "ClusterIssuer",
                                        "name",
                                        internal ? pod.getMetadata().getNamespace() + "-ca" : "letsencrypt")))
                .build();
    }

    Map<String, Object> certificateStatus() {
        Instant issued = created.plusSeconds(random.nextInt(9_000_000));
        return Map.of(
                "notBefore", issued.toString(),
                "notAfter", issued.plus(Duration.ofDays(90)).toString(),
                "renewalTime", issued.plus(Duration.ofDays(75)).toString(),
                "revision", 1 + random.nextInt(9),
                "conditions",
                        List.of(Map.of(
                                "type", "Ready",
                                "status", "True",
                                "reason", "Ready",
                                "message", "Certificate is up to date and has not expired",
                                "observedGeneration", 1,
                                "lastTransitionTime", created.toString())));
    }
}
