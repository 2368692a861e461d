package dev.watchkeeper.examples.database;

import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.apps.StatefulSetBuilder;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.batch.v1.JobBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressBuilder;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudgetBuilder;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBinding;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBindingBuilder;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** The objects that make up one database. */
record Children(DbCluster db) {
    static final String LABEL = "db.example.com/cluster";
    static final String NODE_READER = "db-node-reader";
    static final Kind<GenericKubernetesResource> MONITOR = Kind.of("monitoring.coreos.com/v1", "ServiceMonitor");
    private static final int PORT = 5432;
    private static final SecureRandom RANDOM = new SecureRandom();

    String name() {
        return db.getMetadata().getName();
    }

    private Map<String, String> labels() {
        return Map.of(LABEL, name());
    }

    private ObjectMeta named(String suffix) {
        return new ObjectMetaBuilder()
                .withName(name() + suffix)
                .withLabels(labels())
                .build();
    }

    /** Unique in the cluster: a namespace has no dots. */
    private String globalName() {
        return db.getMetadata().getNamespace() + "." + name();
    }

    Secret password() {
        byte[] secret = new byte[24];
        RANDOM.nextBytes(secret);
        return new SecretBuilder()
                .withMetadata(named("-admin"))
                .addToStringData("password", HexFormat.of().formatHex(secret))
                .build();
    }

    ConfigMap config() {
        return new ConfigMapBuilder()
                .withMetadata(named(""))
                .addToData("PORT", Integer.toString(PORT))
                .build();
    }

    Service service(String suffix, boolean headless) {

        return new ServiceBuilder()
                .withMetadata(named(suffix))
                .withNewSpec()
                .withSelector(labels())
                .withClusterIP(headless ? "None" : null)
                .addNewPort()
                .withName("sql")
                .withPort(PORT)
                .withProtocol("TCP")
                .endPort()
                .endSpec()
                .build();
    }

    StatefulSet statefulSet() {
        DbCluster.Spec spec = db.getSpec();
        var container = new ContainerBuilder(container())
                .addNewVolumeMount()
                .withName("data")
                .withMountPath("/data")
                .endVolumeMount();
        if (spec.userSecret() != null) {
            container.addNewEnvFrom().withNewSecretRef(spec.userSecret(), false).endEnvFrom();
        }
        return new StatefulSetBuilder()
                .withMetadata(named(""))
                .withNewSpec()
                .withReplicas(spec.replicas())
                .withServiceName(name() + "-peers")
                .withNewSelector()
                .withMatchLabels(labels())
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .withLabels(labels())
                .endMetadata()
                .withNewSpec()
                .withContainers(container.build())
                .endSpec()
                .endTemplate()
                .addNewVolumeClaimTemplate()
                .withNewMetadata()
                .withName("data")
                .endMetadata()
                .withNewSpec()
                .withAccessModes("ReadWriteOnce")
                .withNewResources()
                .addToRequests("storage", new Quantity(spec.storage()))
                .endResources()
                .endSpec()
                .endVolumeClaimTemplate()
                .endSpec()
                .build();
    }

    /** The database labels its own Pods. */
    static boolean isPrimary(Pod pod) {
        return "primary".equals(pod.getMetadata().getLabels().get("db.example.com/role"));
    }

    private Container container() {
        return new ContainerBuilder()
                .withName("db")
                .withImage("example.com/db:" + db.getSpec().version())
                .addNewEnvFrom()
                .withNewConfigMapRef(name(), false)
                .endEnvFrom()
                .addNewEnvFrom()
                .withNewSecretRef(name() + "-admin", false)
                .endEnvFrom()
                .build();
    }

    Job migration() {
        return new JobBuilder()
                .withMetadata(named("-migrate"))
                .withNewSpec()
                .withBackoffLimit(0)
                .withNewTemplate()
                .withNewSpec()
                .withRestartPolicy("Never")
                .withContainers(new ContainerBuilder(container())
                        .withArgs("migrate", name())
                        .build())
                .endSpec()
                .endTemplate()
                .endSpec()
                .build();
    }

    PodDisruptionBudget budget() {
        return new PodDisruptionBudgetBuilder()
                .withMetadata(named(""))
                .withNewSpec()
                .withMaxUnavailable(new IntOrString(1))
                .withNewSelector()
                .withMatchLabels(labels())
                .endSelector()
                .endSpec()
                .build();
    }

    Ingress ingress() {
        return new IngressBuilder()
                .withMetadata(named(""))
                .withNewSpec()
                .addNewRule()
                .withHost(db.getSpec().host())
                .endRule()
                .withNewDefaultBackend()
                .withNewService()
                .withName(name())
                .withNewPort("sql", null)
                .endService()
                .endDefaultBackend()
                .endSpec()
                .build();
    }

    GenericKubernetesResource monitor() {
        return new GenericKubernetesResourceBuilder()
                .withApiVersion(MONITOR.apiVersion())
                .withKind(MONITOR.name())
                .withMetadata(named(""))
                .addToAdditionalProperties(
                        "spec",
                        Map.of(
                                "selector",
                                Map.of("matchLabels", labels()),
                                "endpoints",
                                List.of(Map.of("port", "sql"))))
                .build();
    }

    ClusterRoleBinding binding() {
        return new ClusterRoleBindingBuilder()
                .withNewMetadata()
                .withName(globalName())
                .endMetadata()
                .withNewRoleRef("rbac.authorization.k8s.io", "ClusterRole", NODE_READER)
                .addNewSubject()
                .withKind("ServiceAccount")
                .withNamespace(db.getMetadata().getNamespace())
                .withName("default")
                .endSubject()
                .build();
    }

    ConfigMap dashboard(String namespace) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(globalName())
                .endMetadata()
                .addToData("dashboard.json", "{\"title\": \"" + globalName() + "\"}")
                .build();
    }
}
