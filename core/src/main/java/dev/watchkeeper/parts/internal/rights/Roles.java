package dev.watchkeeper.parts.internal.rights;

import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Derives RBAC rules from what a manager watches and what its controllers declare, each for where it is needed. */
public final class Roles {
    /** {@code namespace} is empty for the whole cluster, and {@code name} for every object of the resource. */
    private record Subject(String namespace, String group, String resource, String name) {
        Subject in(String other) {
            return new Subject(other, group, resource, name);
        }
    }

    private static final String LEASES = "leases";
    private static final String COORDINATION = "coordination.k8s.io";
    private static final Comparator<Subject> ORDER = Comparator.comparing(Subject::namespace)
            .thenComparing(Subject::group)
            .thenComparing(Subject::resource)
            .thenComparing(Subject::name);

    private final Map<Subject, Set<String>> verbs = new TreeMap<>(ORDER);
    private final List<PolicyRule> urls = new ArrayList<>();

    public void allow(WatchSpec<?> watch) {
        allow(
                new SiteSpec.Need(watch.kind(), "", watch.fields().onlyName(), List.of("list", "watch"), watch),
                watch.namespaces());
        if (watch.namespaces() instanceof NamespaceChoice.Labelled) {
            allow(new Subject("", "", "namespaces", ""), List.of("list", "watch"));
        }
    }

    /** {@code usual} are the manager's namespaces, which hold unless the need comes of a watch that names its own. */
    public void allow(SiteSpec.Need need, @Nullable Namespaces usual) {
        Kind<?> kind = need.kind();
        var subject = new Subject(
                "",
                kind.group(),
                need.subresource().isEmpty() ? kind.plural() : kind.plural() + "/" + need.subresource(),
                need.name());
        WatchSpec<?> watch = need.beside();
        // The scope of a kind without a class is not known, unless it is watched in some namespaces.
        boolean namespaced = Stream.concat(
                        Stream.of(kind), Stream.ofNullable(watch).map(WatchSpec::kind))
                .allMatch(each -> Namespaced.class.isAssignableFrom(each.type())
                        || (watch != null && each.type().equals(GenericKubernetesResource.class)));
        Namespaces chosen = watch != null && watch.namespaces() != null ? watch.namespaces() : usual;
        (namespaced && chosen instanceof NamespaceChoice.Fixed fixed ? fixed.names() : Set.of(""))
                .forEach(namespace -> allow(subject.in(namespace), need.verbs()));
    }

    /** RBAC cannot confine a create to one name, and the names of shards' members are not known beforehand. */
    public void allowLeases(String namespace, String election, Partitioning partitioning) {
        allow(
                new Subject(namespace, COORDINATION, LEASES, ""),
                partitioning.shards() > 1 ? List.of("get", "list", "create", "update", "delete") : List.of("create"));
        if (partitioning.shards() == 1) {
            allow(new Subject(namespace, COORDINATION, LEASES, election), List.of("get", "update"));
        }
    }

    /** Stored state is tied to its cluster by the UID of this namespace. */
    public void allowClusterIdentity() {
        allow(new Subject("", "", "namespaces", "kube-system"), List.of("get"));
    }

    public void allowReviews() {
        allow(new Subject("", "authentication.k8s.io", "tokenreviews", ""), List.of("create"));
        allow(new Subject("", "authorization.k8s.io", "subjectaccessreviews", ""), List.of("create"));
    }

    public void allow(String namespace, PolicyRule rule) {
        if (!rule.getNonResourceURLs().isEmpty()) {
            urls.add(rule);
        }
        for (String group : rule.getApiGroups()) {
            for (String resource : rule.getResources()) {
                (rule.getResourceNames().isEmpty() ? List.of("") : rule.getResourceNames())
                        .forEach(name -> allow(new Subject(namespace, group, resource, name), rule.getVerbs()));
            }
        }
    }

    private void allow(Subject subject, Collection<String> allowed) {
        verbs.computeIfAbsent(subject, unused -> new TreeSet<>()).addAll(allowed);
    }

    /** All of them as one role. */
    public List<PolicyRule> rules() {
        var merged = new Roles();
        verbs.forEach((subject, allowed) -> merged.allow(subject.in(""), allowed));
        merged.urls.addAll(urls);
        return merged.byNamespace().getOrDefault("", List.of());
    }

    /** The empty name has those of the ClusterRole. */
    public Map<String, List<PolicyRule>> byNamespace() {
        Map<String, List<PolicyRule>> roles = new TreeMap<>();
        verbs.forEach((subject, allowed) -> roles.computeIfAbsent(subject.namespace(), unused -> new ArrayList<>())
                .add(new PolicyRuleBuilder()
                        .withApiGroups(subject.group())
                        .withResources(subject.resource())
                        .withResourceNames(subject.name().isEmpty() ? List.of() : List.of(subject.name()))
                        .withVerbs(List.copyOf(allowed))
                        .build()));
        urls.forEach(
                rule -> roles.computeIfAbsent("", unused -> new ArrayList<>()).add(rule));
        return roles;
    }
}
