package dev.watchkeeper.transport.internal;

import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Resolves what people type, as kubectl does: {@code pods}, {@code po}, {@code Pod}, {@code widgets.example.com}. */
public final class ResourceNames {
    /** Kubernetes 1.29 has only the second, which has the same shape. */
    private static final String AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
            + "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

    private ResourceNames() {}

    public static Kind<GenericKubernetesResource> resolve(RestClient server, String typed) {
        String text = typed.toLowerCase(Locale.ROOT);
        int dot = text.indexOf('.');
        String name = dot < 0 ? text : text.substring(0, dot);
        String qualifier = dot < 0 ? "" : text.substring(dot + 1);
        // The server lists groups and versions in its order of preference, the core group first.
        for (String root : List.of("/api", "/apis")) {
            for (JsonNode group :
                    server.tree(Request.get(root).accepting(AGGREGATED)).path("items")) {
                String groupName = group.path("metadata").path("name").asString("");
                for (JsonNode version : group.path("versions")) {
                    String versionName = version.path("version").asString("");
                    if (!qualifier.isEmpty()
                            && !qualifier.equals(groupName)
                            && !qualifier.equals(versionName + "." + groupName)) {
                        continue;
                    }
                    for (JsonNode resource : version.path("resources")) {
                        if (answersTo(resource, name)) {
                            return Kind.of(
                                    groupName.isEmpty() ? versionName : groupName + "/" + versionName,
                                    resource.path("responseKind").path("kind").asString(""),
                                    resource.path("resource").asString(""));
                        }
                    }
                }
            }
        }
        throw new IllegalArgumentException("the server has no resource '" + Text.line(typed, 300) + "'");
    }

    private static boolean answersTo(JsonNode resource, String name) {
        return !name.isEmpty()
                && Stream.concat(
                                Stream.of(
                                        resource.path("resource"),
                                        resource.path("singularResource"),
                                        resource.path("responseKind").path("kind")),
                                resource.path("shortNames").valueStream())
                        .anyMatch(candidate -> candidate.asString("").equalsIgnoreCase(name));
    }
}
