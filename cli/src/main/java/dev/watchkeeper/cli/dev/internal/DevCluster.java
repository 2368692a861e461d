package dev.watchkeeper.cli.dev.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.internal.RoleManifests;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Conversions;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.NonDeletingOperation;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** Keeps a local control plane in step with a project's CRDs and its derived role. */
final class DevCluster {
    private final ControlPlane plane;
    private final Path deploy;

    /** What has been applied, by its file's name. */
    private final Map<String, String> applied = new HashMap<>();

    DevCluster(ControlPlane plane, Path deploy) {
        this.plane = plane;
        this.deploy = deploy;
    }

    /**
     * A conversion that another operator's Service serves is left out. This operator moves its own to where it runs.
     */
    static List<CustomResourceDefinition> crds(Path deploy) throws IOException {
        Path file = deploy.resolve("crds.yaml");
        List<CustomResourceDefinition> crds = new ArrayList<>();
        for (ObjectNode crd : CrdComparison.among(Files.exists(file) ? Yaml.read(file) : List.of(), file.toString())
                .values()) {
            if (!crd.at("/metadata/annotations").has(Conversions.DEPLOYED)) {
                crd.withObject("/spec").remove("conversion");
            }
            crds.add(new KubernetesSerialization().unmarshal(Json.text(crd), CustomResourceDefinition.class));
        }
        return crds;
    }

    /** Applies what has changed, and says whether anything has. */
    boolean update() throws IOException {
        Map<String, String> now = new HashMap<>();
        for (String name : List.of("crds.yaml", "role.yaml", "admission.yaml")) {
            now.put(name, Files.readString(deploy.resolve(name)));
        }
        if (now.equals(applied)) {
            return false;
        }
        if (!Objects.equals(now.get("crds.yaml"), applied.get("crds.yaml"))) {
            for (CustomResourceDefinition crd : crds(deploy)) {
                // An apply would keep the address that the operator has written beside the manifest's.
                plane.client().resource(crd).unlock().createOr(NonDeletingOperation::update);
                plane.installCrd(crd);
            }
        }
        List<ObjectNode> roles = new ArrayList<>(Yaml.read(deploy.resolve("role.yaml")));
        if (Yaml.read(deploy.resolve("admission.yaml")).stream().anyMatch(object -> object.has("webhooks"))) {
            roles.addAll(RoleManifests.of("watchkeeper-dev-webhooks", "", toRegisterWebhooks(), account()));
        }
        Stream.concat(
                        Stream.of(account().namespace()),
                        roles.stream()
                                .map(role -> role.at("/metadata/namespace").asString("")))
                .filter(name -> !name.isEmpty())
                .distinct()
                .forEach(name -> apply(Manifests.object("v1", "Namespace", "", name)));
        roles.forEach(this::apply);
        applied.putAll(now);
        return true;
    }

    /** Outside a cluster the operator registers its webhooks itself, as no manifest can know their address. */
    private static List<PolicyRule> toRegisterWebhooks() {
        return List.of(new PolicyRuleBuilder()
                .withApiGroups("admissionregistration.k8s.io")
                .withResources("mutatingwebhookconfigurations", "validatingwebhookconfigurations")
                .withVerbs("get", "create", "patch", "update")
                .build());
    }

    /** Tries all of them before it throws the first refusal. */
    void applyEach(List<ObjectNode> objects) {
        List<KubernetesClientException> refusals = new ArrayList<>();
        for (ObjectNode object : objects) {
            try {
                apply(object);
            } catch (KubernetesClientException e) {
                refusals.add(e);
            }
        }
        if (!refusals.isEmpty()) {
            throw refusals.get(0);
        }
    }

    private void apply(ObjectNode object) {
        plane.client()
                .resource(plane.client()
                        .getKubernetesSerialization()
                        .unmarshal(Json.text(object), GenericKubernetesResource.class))
                .forceConflicts()
                .serverSideApply();
    }

    private Key account() throws IOException {
        return Yaml.read(deploy.resolve("role.yaml")).stream()
                .flatMap(binding -> binding.path("subjects").valueStream())
                .map(subject -> new Key(
                        subject.path("namespace").asString(""),
                        subject.path("name").asString("")))
                .findFirst()
                .orElseThrow(() -> new IOException(deploy.resolve("role.yaml") + " binds no service account"));
    }

    /** With the name and the namespace that the operator's Pod would have. */
    Path operatorsKubeconfig() throws IOException {
        Key account = account();
        Path file =
                plane.kubeconfig(plane.config("system:serviceaccount:" + account.namespace() + ":" + account.name()));
        List<ObjectNode> kubeconfig = Yaml.read(file);
        kubeconfig.get(0).withObject("/contexts/0/context").put("namespace", account.namespace());
        return Files.writeString(file, Yaml.write(kubeconfig));
    }
}
