package dev.watchkeeper;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Discovery;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Derives RBAC rules from what a manager watches and what its controllers declare. */
final class Roles {
    private record Subject(String group, String resource) {}

    private final Discovery discovery;
    private final Map<Subject, Set<String>> verbs =
            new TreeMap<>(Comparator.comparing(Subject::group).thenComparing(Subject::resource));

    Roles(Discovery discovery) {
        this.discovery = discovery;
    }

    void allow(Kind<?> kind, String subresource, List<String> allowed) {
        String plural = kind.type().equals(GenericKubernetesResource.class)
                ? discovery.resolve(kind).plural()
                : HasMetadata.getPlural(kind.type());
        verbs.computeIfAbsent(
                        new Subject(kind.group(), subresource.isEmpty() ? plural : plural + "/" + subresource),
                        unused -> new TreeSet<>())
                .addAll(allowed);
    }

    List<PolicyRule> rules() {
        return verbs.entrySet().stream()
                .map(entry -> new PolicyRuleBuilder()
                        .withApiGroups(entry.getKey().group())
                        .withResources(entry.getKey().resource())
                        .withVerbs(List.copyOf(entry.getValue()))
                        .build())
                .toList();
    }
}
