package dev.watchkeeper.packaging.internal;

import static dev.watchkeeper.webhook.internal.Rules.rule;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.cluster.internal.ChartJob;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.parts.internal.rights.Roles;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.slf4j.helpers.NOP_FallbackServiceProvider;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The Jobs by which a chart manages its CRDs. Helm would apply a CRD together with the Pods that are to convert it, and
 * an old one in a rollback.
 *
 * @param deployment the operator's, with the chart's placeholders
 */
record ChartHooks(JsonNode deployment, List<ObjectNode> crds, Slots slots) {
    private static final Map<String, String> EVENTS = new TreeMap<>(Map.of(
            "before", "pre-install,pre-upgrade,pre-rollback",
            "after", "post-install,post-upgrade,post-rollback",
            "uninstalled", "post-delete"));

    static final String CLASS_PATH = "HELM_CLASS_PATH";

    private String name() {
        return deployment.at("/metadata/name").asString().replaceFirst("^(.{0,41}[^-.]).*", "$1") + "-crd-hook";
    }

    List<ObjectNode> objects() {
        if (crds.isEmpty()) {
            return List.of();
        }
        List<ObjectNode> objects = new ArrayList<>(List.of(object("v1", "ServiceAccount"), definitions()));
        roles().byNamespace()
                .forEach((namespace, rules) ->
                        objects.addAll(RoleManifests.of(name(), namespace, rules, new Key(Slots.NAMESPACE, name()))));
        objects.forEach(object -> hook(object, String.join(",", EVENTS.values()), "0"));
        EVENTS.forEach((task, events) -> objects.add(hook(job(task), events, "1")));
        return objects;
    }

    private ObjectNode object(String apiVersion, String kind) {
        return Manifests.object(apiVersion, kind, Slots.NAMESPACE, name());
    }

    private static ObjectNode hook(ObjectNode object, String events, String weight) {
        object.withObject("/metadata/annotations")
                .put("helm.sh/hook", events)
                .put("helm.sh/hook-weight", weight)
                .put("helm.sh/hook-delete-policy", "before-hook-creation,hook-succeeded");
        return object;
    }

    /** Gzipped, as a ConfigMap holds 1 MiB. */
    private ObjectNode definitions() {
        var bytes = new ByteArrayOutputStream();
        try (var out = new GZIPOutputStream(bytes)) {
            out.write(Json.bytes(crds));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ObjectNode map = object("v1", "ConfigMap");
        map.putObject("binaryData").put(ChartJob.KEY, Base64.getEncoder().encodeToString(bytes.toByteArray()));
        return map;
    }

    private Roles roles() {
        var roles = new Roles();
        List<String> names = crds.stream().map(CrdComparison::nameOf).toList();
        roles.allow("", rule("apiextensions.k8s.io", "customresourcedefinitions", List.of(), "create"));
        roles.allow("", rule("apiextensions.k8s.io", "customresourcedefinitions", names, "get", "update"));
        Stream.of("mutating", "validating")
                .forEach(sort -> roles.allow(
                        "", rule("admissionregistration.k8s.io", sort + "webhookconfigurations", List.of(), "list")));
        for (JsonNode crd : crds) {
            roles.allow(
                    "",
                    rule(
                            crd.at("/spec/group").asString(),
                            crd.at("/spec/names/plural").asString(),
                            List.of(),
                            "get",
                            "list",
                            "patch"));
        }
        roles.allow(Slots.NAMESPACE, rule("", "configmaps", List.of(name()), "get"));
        roles.allow(Slots.NAMESPACE, rule("", "services", List.of(), "get"));
        roles.allow(Slots.NAMESPACE, rule("", "pods", List.of(), "list"));
        return roles;
    }

    /** Its Pod has none of the operator's labels, so no Service selects it, and no volumes, which may not exist yet. */
    private ObjectNode job(String task) {
        ObjectNode job = Manifests.object("batch/v1", "Job", Slots.NAMESPACE, name() + "-" + task);
        job.withObject("/metadata/annotations").put("helm.sh/hook-output-log-policy", "hook-failed");
        ObjectNode pod = ((ObjectNode) deployment.at("/spec/template/spec").deepCopy())
                .retain("securityContext", "imagePullSecrets", "nodeSelector", "tolerations", "priorityClassName")
                .put("serviceAccountName", name())
                .put("restartPolicy", "Never");
        // The operator's Pods may keep others like them off their nodes.
        slots.fill(pod, "affinity", "pick (.Values.affinity | default dict) \"nodeAffinity\"");
        ObjectNode container = Chart.containerOf(deployment)
                .deepCopy()
                .retain("name", "image", "imagePullPolicy", "resources", "securityContext");
        container.set(
                "command",
                Json.treeOf(List.of(
                        "java",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:MaxRAMPercentage=50",
                        // The image's logging may need a framework, which this does not start.
                        "-Dslf4j.provider=" + NOP_FallbackServiceProvider.class.getName(),
                        "-Dslf4j.internal.verbosity=WARN",
                        "-cp",
                        CLASS_PATH,
                        ChartJob.class.getName(),
                        task,
                        name())));
        pod.putArray("containers").add(container);
        ObjectNode template = job.putObject("spec").put("backoffLimit", 0).putObject("template");
        ObjectNode metadata = template.putObject("metadata");
        metadata.putObject("labels").put("app.kubernetes.io/name", name());
        slots.merge(metadata, "labels", "commonLabels");
        slots.merge(metadata, "annotations", "podAnnotations");
        template.set("spec", pod);
        return job;
    }
}
