package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.util.List;
import tools.jackson.databind.node.ObjectNode;

/** A role, and its binding to a service account. */
public final class RoleManifests {
    private static final String RBAC = "rbac.authorization.k8s.io";

    private RoleManifests() {}

    /** The empty namespace stands for the whole cluster. */
    public static List<ObjectNode> of(String name, String namespace, List<PolicyRule> rules, Key account) {
        String kind = namespace.isEmpty() ? "ClusterRole" : "Role";
        ObjectNode binding = Manifests.object(RBAC + "/v1", kind + "Binding", namespace, name);
        binding.putObject("roleRef").put("apiGroup", RBAC).put("kind", kind).put("name", name);
        binding.putArray("subjects")
                .addObject()
                .put("kind", "ServiceAccount")
                .put("name", account.name())
                .put("namespace", account.namespace());
        return List.of(Manifests.object(RBAC + "/v1", kind, namespace, name).set("rules", Json.treeOf(rules)), binding);
    }
}
