package dev.watchkeeper.bench.internal;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;

/**
 * Generates Pods as Deployments make them: ten replicas each of workloads that differ in containers, probes, volumes
 * and placement.
 */
final class Pods {
    private static final List<String> WORDS = List.of(
            "audit", "billing", "cart", "edge", "export", "fraud", "geo", "image", "index", "ledger", "mail", "order",
            "price", "quota", "report", "search", "stock", "tax", "user", "video");
    private static final List<String> SETTINGS = List.of(
            "LOG_LEVEL",
            "DB_POOL_SIZE",
            "CACHE_URL",
            "JAVA_OPTS",
            "REGION",
            "FEATURE_FLAGS",
            "BROKER",
            "TIMEOUT_MS",
            "OTEL_ENDPOINT",
            "TENANT",
            "SHARD",
            "BUCKET");
    private static final List<String> SIDECARS = List.of("fluent-bit", "envoy", "vault-agent", "exporter");
    static final int NAMESPACES = 40;

    private final Random workload;
    private final Random replica;
    private final String namespace;
    private final String app;

    private Pods(int number) {
        workload = new Random(new SplittableRandom(number / 10).nextLong());
        replica = new Random(new SplittableRandom(-1L - number).nextLong());
        namespace = namespace(number / 10 % NAMESPACES);
        app = pick(WORDS) + "-" + pick(WORDS) + "-" + number / 10;
    }

    static String namespace(int number) {
        return "team-" + number;
    }

    static Pod number(int number) {
        return new Pods(number).build();
    }

    private Pod build() {
        String hash = hex(workload, 5);
        String version = workload.nextInt(12) + "." + workload.nextInt(30) + "." + workload.nextInt(9);
        List<Container> containers =
                new ArrayList<>(List.of(main("registry.example.com/" + namespace + "/" + app + ":" + version)));
        SIDECARS.stream()
                .filter(unused -> workload.nextInt(4) == 0)
                .forEach(name -> containers.add(new ContainerBuilder()
                        .withName(name)
                        .withImage("registry.example.com/infra/" + name + ":1." + workload.nextInt(20))
                        .withNewResources()
                        .addToRequests("cpu", new Quantity("50m"))
                        .endResources()
                        .build()));
        PodSpecBuilder spec = new PodSpecBuilder()
                .withContainers(containers)
                .withNodeName("ip-10-1-" + replica.nextInt(4) + "-" + replica.nextInt(200) + ".ec2.internal");
        spec.addNewVolume()
                .withName("config")
                .withNewConfigMap()
                .withName(app + "-" + hex(workload, 3))
                .endConfigMap()
                .endVolume();
        if (workload.nextInt(3) == 0) {
            spec.addNewVolume()
                    .withName("tls")
                    .withNewSecret()
                    .withSecretName(app + "-tls")
                    .endSecret()
                    .endVolume();
        }
        if (workload.nextInt(4) == 0) {
            spec.addNewInitContainer()
                    .withName("migrate")
                    .withImage("registry.example.com/infra/migrate:4")
                    .withCommand("/migrate", "--to", hex(workload, 6))
                    .endInitContainer();
        }
        if (workload.nextInt(3) == 0) {
            spec.withNewSecurityContext()
                    .withRunAsNonRoot(true)
                    .withFsGroup(1000L + workload.nextInt(50))
                    .endSecurityContext();
        }
        if (workload.nextInt(4) == 0) {
            spec.addNewTopologySpreadConstraint()
                    .withMaxSkew(1)
                    .withTopologyKey("topology.kubernetes.io/zone")
                    .withWhenUnsatisfiable("ScheduleAnyway")
                    .withNewLabelSelector()
                    .addToMatchLabels("app.kubernetes.io/name", app)
                    .endLabelSelector()
                    .endTopologySpreadConstraint();
        }
        return new PodBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withGenerateName(app + "-" + hash + "-")
                .withName(app + "-" + hash + "-" + hex(replica, 3))
                .withLabels(Map.of(
                        "app.kubernetes.io/name",
                        app,
                        "app.kubernetes.io/version",
                        version,
                        "pod-template-hash",
                        hash,
                        "tier",
                        pick(List.of("backend", "frontend", "batch"))))
                .withAnnotations(Map.of("checksum/config", hex(workload, 32), "prometheus.io/port", "9090"))
                .addNewOwnerReference()
                .withApiVersion("apps/v1")
                .withKind("ReplicaSet")
                .withName(app + "-" + hash)
                .withUid(new UUID(workload.nextLong(), workload.nextLong()).toString())
                .withController(true)
                .withBlockOwnerDeletion(true)
                .endOwnerReference()
                .endMetadata()
                .withSpec(spec.build())
                .withStatus(status(containers))
                .build();
    }

    private Container main(String image) {
        int port = 8000 + workload.nextInt(1100);
        ContainerBuilder container = new ContainerBuilder()
                .withName("app")
                .withImage(image)
                .addNewPort()
                .withName("http")
                .withContainerPort(port)
                .endPort()
                .addNewVolumeMount()
                .withName("config")
                .withMountPath("/etc/" + app)
                .endVolumeMount()
                .withNewResources()
                .addToLimits("memory", new Quantity((128 << workload.nextInt(5)) + "Mi"))
                .addToRequests("cpu", new Quantity(50 * (1 + workload.nextInt(9)) + "m"))
                .endResources();
        SETTINGS.stream()
                .filter(unused -> workload.nextInt(5) < 2)
                .forEach(name -> container.addToEnv(new EnvVar(
                        name,
                        workload.nextBoolean()
                                ? hex(workload, 6)
                                : pick(WORDS) + "." + pick(WORDS) + ".svc:" + workload.nextInt(9000),
                        null)));
        if (workload.nextInt(5) > 0) {
            container
                    .withNewReadinessProbe()
                    .withNewHttpGet()
                    .withPath("/ready")
                    .withNewPort(port)
                    .endHttpGet()
                    .withPeriodSeconds(5)
                    .endReadinessProbe();
        }
        if (workload.nextInt(3) > 0) {
            container
                    .withNewLivenessProbe()
                    .withNewTcpSocket()
                    .withNewPort(port)
                    .endTcpSocket()
                    .withPeriodSeconds(15)
                    .endLivenessProbe();
        }
        return container.build();
    }

    private PodStatus status(List<Container> containers) {
        Instant start = Instant.parse("2025-01-01T00:00:00Z").plusSeconds(replica.nextInt(9_000_000));
        String address = "10." + replica.nextInt(256) + "." + replica.nextInt(256) + "." + replica.nextInt(256);
        PodStatusBuilder status = new PodStatusBuilder()
                .withPhase("Running")
                .withQosClass("Burstable")
                .withHostIP("10.1.0." + replica.nextInt(200))
                .withPodIP(address)
                .withStartTime(start.toString());
        for (String type :
                List.of("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")) {
            status.addNewCondition()
                    .withType(type)
                    .withStatus("True")
                    .withLastTransitionTime(
                            start.plusSeconds(replica.nextInt(40)).toString())
                    .endCondition();
        }
        for (Container container : containers) {
            status.addNewContainerStatus()
                    .withName(container.getName())
                    .withImage(container.getImage())
                    .withImageID(container.getImage().replaceFirst(":.*", "@sha256:") + hex(workload, 32))
                    .withContainerID("containerd://" + hex(replica, 32))
                    .withReady(true)
                    .withStarted(true)
                    .withRestartCount(0)
                    .withNewState()
                    .withNewRunning(start.plusSeconds(2).toString())
                    .endState()
                    .endContainerStatus();
        }
        return status.build();
    }

    private String pick(List<String> words) {
        return words.get(workload.nextInt(words.size()));
    }

    private static String hex(Random random, int bytes) {
        byte[] value = new byte[bytes];
        random.nextBytes(value);
        return HexFormat.of().formatHex(value);
    }
}
