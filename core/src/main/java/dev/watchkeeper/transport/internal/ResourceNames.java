package dev.watchkeeper.transport.internal;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Request;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Resolves what people type, as kubectl does: {@code pods}, {@code po}, {@code Pod}, {@code widgets.example.com}. */
public final class ResourceNames {
    /** Kubernetes 1.29 has only the second, which has the same shape. */
    private static final String AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
            + "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

    /** The core group comes first. */
    private static final List<String> ROOTS = List.of("/api", "/apis");

    private ResourceNames() {}

    /** A resource, and every name that it answers to, in lower case. */
    public record Named(Kind<GenericKubernetesResource> kind, Set<String> names) {
        public boolean answersTo(String typed) {
            String[] parts = typed.toLowerCase(Locale.ROOT).split("\\.", 2);
            String version = kind.apiVersion().substring(kind.apiVersion().indexOf('/') + 1);
            return names.contains(parts[0])
                    && (parts.length == 1
                            || parts[1].isEmpty()
                            || parts[1].equals(kind.group())
                            || parts[1].equals(version + "." + kind.group()));
        }
    }

    public static Kind<GenericKubernetesResource> resolve(RestClient server, String typed) {
        for (String root : ROOTS) {
            for (Named resource : under(server, root)) {
                if (resource.answersTo(typed)) {
                    return resource.kind();
                }
            }
        }
        throw new IllegalArgumentException("the server has no resource '" + Text.line(typed, 300) + "'");
    }

    /** In the server's order of preference. */
    public static List<Named> all(RestClient server) {
        return ROOTS.stream().flatMap(root -> under(server, root).stream()).toList();
    }

    private static List<Named> under(RestClient server, String root) {
        List<Named> found = new ArrayList<>();
        for (JsonNode group :
                server.tree(Request.get(root).accepting(AGGREGATED)).path("items")) {
            String groupName = group.path("metadata").path("name").asString("");
            for (JsonNode version : group.path("versions")) {
                String apiVersion = (groupName.isEmpty() ? "" : groupName + "/")
                        + version.path("version").asString("");
                for (JsonNode resource : version.path("resources")) {
                    JsonNode kind = resource.path("responseKind").path("kind");
                    Set<String> names = Stream.concat(
                                    Stream.of(resource.path("resource"), resource.path("singularResource"), kind),
                                    resource.path("shortNames").valueStream())
                            .map(name -> name.asString("").toLowerCase(Locale.ROOT))
                            .filter(name -> !name.isEmpty())
                            .collect(Collectors.toSet());
                    try {
                        found.add(new Named(
                                Kind.of(
                                        apiVersion,
                                        kind.asString(""),
                                        resource.path("resource").asString("")),
                                names));
                    } catch (IllegalArgumentException e) {
                        // An aggregated server may list what is no kind, such as a metric.
                    }
                }
            }
        }
        return found;
    }
}
