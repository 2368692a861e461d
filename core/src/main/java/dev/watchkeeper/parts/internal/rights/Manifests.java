package dev.watchkeeper.parts.internal.rights;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import tools.jackson.databind.node.ObjectNode;

/** An operator's manifests while they are being derived. Its controllers and its webhooks each add their part. */
public final class Manifests {
    private final String name;
    private final List<ObjectNode> crds;
    private final Roles roles = new Roles();
    private final Roles rolesWithCrds = new Roles();
    private final Map<String, ObjectNode> admission = new TreeMap<>();
    private final ObjectNode podLabels = Json.object();
    private final ObjectNode container = Json.object();

    /** {@code name} is that of the Deployment and its service account. */
    public Manifests(String name, List<ObjectNode> crds) {
        this.name = name;
        this.crds = crds;
    }

    public String name() {
        return name;
    }

    public Optional<ObjectNode> crd(String crdName) {
        return crds.stream()
                .filter(crd -> crd.at("/metadata/name").asString("").equals(crdName))
                .findFirst();
    }

    public Roles roles() {
        return roles;
    }

    /** The empty namespace stands for the whole cluster. */
    public void allow(String namespace, List<PolicyRule> rules) {
        rules.forEach(rule -> roles.allow(namespace, rule));
    }

    /**
     * For rights that are to outlast an uninstall, as the CRDs do. The role has them too, as it may be applied first.
     */
    public void allowWithCrds(List<PolicyRule> rules) {
        allow("", rules);
        rules.forEach(rule -> rolesWithCrds.allow("", rule));
    }

    public Roles rolesWithCrds() {
        return rolesWithCrds;
    }

    /** A webhook configuration, which is made if it is new. */
    public ObjectNode admission(Kind<?> kind, String objectName) {
        ObjectNode configuration = admission.computeIfAbsent(
                kind.name() + objectName, unused -> object(kind.apiVersion(), kind.name(), "", objectName));
        configuration.withObject("/metadata/annotations").put("watchkeeper.dev/deployed", "true");
        return configuration;
    }

    public ObjectNode service(String namespace, String objectName) {
        return admission.computeIfAbsent(
                "Service" + objectName, unused -> object("v1", "Service", namespace, objectName));
    }

    public List<ObjectNode> forAdmission() {
        return List.copyOf(admission.values());
    }

    /** What the operator's Pods must have, beyond what the user has written. */
    public ObjectNode podLabels() {
        return podLabels;
    }

    /** The same for their container. */
    public ObjectNode container() {
        return container;
    }

    public static ObjectNode object(String apiVersion, String kind, String namespace, String name) {
        ObjectNode object = Json.object().put("apiVersion", apiVersion).put("kind", kind);
        object.putObject("metadata")
                .put("name", name)
                .put("namespace", namespace.isEmpty() ? null : namespace)
                .removeNulls();
        return object;
    }
}
