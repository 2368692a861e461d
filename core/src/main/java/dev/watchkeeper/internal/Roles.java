package dev.watchkeeper.internal;

import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.ownership.internal.Partitioning;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Derives RBAC rules from what a manager watches and what its controllers declare. */
public final class Roles {
    /** {@code name} is empty for every object of the resource. */
    private record Subject(String group, String resource, String name) {}

    private static final String LEASES = "leases";
    private static final String COORDINATION = "coordination.k8s.io";

    private final Map<Subject, Set<String>> verbs = new TreeMap<>(Comparator.comparing(Subject::group)
            .thenComparing(Subject::resource)
            .thenComparing(Subject::name));

    private final List<PolicyRule> urls = new ArrayList<>();

    public void allow(WatchSpec<?> watch) {
        allow(new SiteSpec.Need(watch.kind(), "", "", List.of("list", "watch")));
        if (watch.namespaces() instanceof NamespaceChoice.Labelled) {
            allow(new Subject("", "namespaces", ""), List.of("list", "watch"));
        }
    }

    public void allow(SiteSpec.Need need) {
        Kind<?> kind = need.kind();
        String plural = kind.plural();
        allow(
                new Subject(
                        kind.group(),
                        need.subresource().isEmpty() ? plural : plural + "/" + need.subresource(),
                        need.name()),
                need.verbs());
    }

    /** RBAC cannot confine a create to one name, and the names of shards' members are not known beforehand. */
    public void allowLeases(String election, Partitioning partitioning) {
        allow(
                new Subject(COORDINATION, LEASES, ""),
                partitioning.shards() > 1 ? List.of("get", "list", "create", "update", "delete") : List.of("create"));
        if (partitioning.shards() == 1) {
            allow(new Subject(COORDINATION, LEASES, election), List.of("get", "update"));
        }
    }

    /** Stored state is tied to its cluster by the UID of this namespace. */
    public void allowClusterIdentity() {
        allow(new Subject("", "namespaces", "kube-system"), List.of("get"));
    }

    public void allowReviews() {
        allow(new Subject("authentication.k8s.io", "tokenreviews", ""), List.of("create"));
        allow(new Subject("authorization.k8s.io", "subjectaccessreviews", ""), List.of("create"));
    }

    public void allow(PolicyRule rule) {
        if (!rule.getNonResourceURLs().isEmpty()) {
            urls.add(rule);
        }
        for (String group : rule.getApiGroups()) {
            for (String resource : rule.getResources()) {
                (rule.getResourceNames().isEmpty() ? List.of("") : rule.getResourceNames())
                        .forEach(name -> allow(new Subject(group, resource, name), rule.getVerbs()));
            }
        }
    }

    private void allow(Subject subject, List<String> allowed) {
        verbs.computeIfAbsent(subject, unused -> new TreeSet<>()).addAll(allowed);
    }

    public List<PolicyRule> rules() {
        List<PolicyRule> rules = new ArrayList<>();
        verbs.forEach((subject, allowed) -> rules.add(new PolicyRuleBuilder()
                .withApiGroups(subject.group())
                .withResources(subject.resource())
                .withResourceNames(subject.name().isEmpty() ? List.of() : List.of(subject.name()))
                .withVerbs(List.copyOf(allowed))
                .build()));
        rules.addAll(urls);
        return rules;
    }
}
