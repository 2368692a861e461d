package dev.watchkeeper.memory.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.parts.internal.patch.StrategicMerge;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URL;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** How the real server treats each of its own kinds differently. A custom resource has none of these rules. */
final class KindRules {
    private static final Set<String> GROUPS = Set.of(
            "apps",
            "batch",
            "policy",
            "autoscaling",
            "admissionregistration.k8s.io",
            "apiextensions.k8s.io",
            "apiregistration.k8s.io",
            "certificates.k8s.io",
            "coordination.k8s.io",
            "discovery.k8s.io",
            "events.k8s.io",
            "networking.k8s.io",
            "node.k8s.io",
            "rbac.authorization.k8s.io",
            "resource.k8s.io",
            "scheduling.k8s.io",
            "storage.k8s.io");

    private static final Set<String> WITH_GENERATION = Set.of(
            "CronJob",
            "CustomResourceDefinition",
            "DaemonSet",
            "Deployment",
            "EndpointSlice",
            "Ingress",
            "IngressClass",
            "Job",
            "NetworkPolicy",
            "Pod",
            "PodDisruptionBudget",
            "PodTemplate",
            "PriorityClass",
            "ReplicaSet",
            "ReplicationController",
            "StatefulSet",
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration");

    private static final Map<String, String> SELECTABLE = Map.of(
            "Pod",
            "spec.(nodeName|restartPolicy|schedulerName|serviceAccountName|hostNetwork)|status.(phase|podIP|nominatedNodeName)",
            "Event",
            "(involvedObject|regarding).(kind|namespace|name|uid|apiVersion|resourceVersion|fieldPath)|reason|reportingComponent|reportingController|source|type",
            "Secret",
            "type",
            "Service",
            "spec.(clusterIP|type)",
            "Namespace",
            "status.phase",
            "Node",
            "spec.unschedulable",
            "ReplicaSet",
            "status.replicas",
            "ReplicationController",
            "status.replicas",
            "CertificateSigningRequest",
            "spec.signerName");

    /** The defaults that a field selector can see. */
    private static final Map<String, String> DEFAULTS = Map.of(
            "Pod",
            "{\"spec\": {\"restartPolicy\": \"Always\", \"schedulerName\": \"default-scheduler\"}, \"status\": {\"phase\": \"Pending\"}}",
            "Secret",
            "{\"type\": \"Opaque\"}",
            "Service",
            "{\"spec\": {\"type\": \"ClusterIP\"}}",
            "Namespace",
            "{\"status\": {\"phase\": \"Active\"}}");

    private static final Set<String> ATOMIC =
            Set.of("selector", "nodeSelector", "podSelector", "labelSelector", "roleRef");

    private KindRules() {}

    static boolean isBuiltIn(MemoryKinds.Served kind) {
        String version = kind.apiVersion();
        int slash = version.indexOf('/');
        return slash < 0 ? version.equals("v1") : GROUPS.contains(version.substring(0, slash));
    }

    static boolean is(MemoryKinds.Served kind, String... names) {
        return Arrays.asList(names).contains(kind.kind()) && isBuiltIn(kind);
    }

    /** Whether a write counts as a new generation. {@code before} is empty at creation. */
    static boolean isNewGeneration(MemoryKinds.Served kind, ObjectNode before, ObjectNode after) {
        List<String> notSpec = kind.hasStatus() ? List.of("metadata", "status") : List.of("metadata");
        return (!isBuiltIn(kind) || WITH_GENERATION.contains(kind.kind()))
                && (!Json.object()
                                .setAll(after)
                                .remove(notSpec)
                                .equals(Json.object().setAll(before).remove(notSpec))
                        || (is(kind, "Deployment")
                                && !before.at("/metadata/annotations").equals(after.at("/metadata/annotations"))));
    }

    /** A custom resource's are in the CRD that the build has generated. */
    static boolean isSelectable(MemoryKinds.Served kind, String field) {
        if (field.matches("metadata\\.name(space)?")) {
            return true;
        }
        if (isBuiltIn(kind)) {
            return field.matches(SELECTABLE.getOrDefault(kind.kind(), ""));
        }
        URL crd = Thread.currentThread()
                .getContextClassLoader()
                .getResource("META-INF/fabric8/" + kind.plural() + "."
                        + kind.apiVersion().replaceFirst("/.*", "") + "-v1.yml");
        if (crd == null) {
            return false;
        }
        try (InputStream in = crd.openStream()) {
            return new KubernetesSerialization()
                    .unmarshal(in, CustomResourceDefinition.class).getSpec().getVersions().stream()
                            .flatMap(version -> version.getSelectableFields().stream())
                            .anyMatch(each -> each.getJsonPath().equals("." + field));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static JsonNode asSelected(MemoryKinds.Served kind, JsonNode object) {
        return isBuiltIn(kind) && DEFAULTS.containsKey(kind.kind())
                ? JsonPatches.merged(Json.tree(DEFAULTS.get(kind.kind()).getBytes(UTF_8)), object)
                : object;
    }

    /**
     * By which field a list is merged; empty for one that is replaced whole. The path is like {@code /spec/ports},
     * without indexes.
     */
    static String mergeKey(MemoryKinds.Served kind, String path) {
        String name = lastName(path);
        if (path.equals("/status/conditions") || path.equals("/metadata/ownerReferences")) {
            return name.equals("conditions") ? "type" : "uid";
        }
        if (!isBuiltIn(kind) || !path.startsWith("/spec")) {
            return "";
        }
        return path.equals("/spec/ports") && !is(kind, "Service") ? "" : StrategicMerge.keyOf(path);
    }

    /** Whether an apply replaces a map whole. */
    static boolean isAtomic(MemoryKinds.Served kind, String path) {
        return ATOMIC.contains(lastName(path)) && !path.matches(".*/(labels|annotations|data)/.*") && isBuiltIn(kind);
    }

    private static String lastName(String path) {
        return path.substring(path.lastIndexOf('/') + 1);
    }

    /** For how many seconds a deleted Pod stays, waiting for its kubelet. */
    static long gracePeriod(MemoryKinds.Served kind, JsonNode object, JsonNode options) {
        return !is(kind, "Pod")
                        || !object.path("spec").has("nodeName")
                        || object.at("/status/phase").asString("").matches("Succeeded|Failed")
                ? 0
                : options.path("gracePeriodSeconds")
                        .asLong(object.at("/spec/terminationGracePeriodSeconds").asLong(30));
    }
}
