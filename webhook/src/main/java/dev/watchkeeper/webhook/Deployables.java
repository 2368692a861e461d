package dev.watchkeeper.webhook;

import static dev.watchkeeper.webhook.internal.Rules.rule;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.webhook.internal.Conversions;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** What self-issued hooks need in a cluster: as manifests, or as the rules with which they register themselves. */
record Deployables(Address address, Configurations configurations, int port) {

    /** RBAC cannot confine a POST to one name. It can confine an apply that creates. */
    List<PolicyRule> rulesToRegister() {
        return Stream.of(secretRules(), configurationRules("get", "create", "patch", "delete"), crdRules())
                .flatMap(List::stream)
                .toList();
    }

    private List<PolicyRule> secretRules() {
        return List.of(
                rule("", "secrets", List.of(), "create"),
                rule("", "secrets", List.of(configurations.name()), "get", "update"));
    }

    private List<PolicyRule> configurationRules(String... verbs) {
        return Configurations.KINDS.stream()
                .map(kind -> rule(kind.group(), kind.plural(), List.of(configurations.name()), verbs))
                .toList();
    }

    private List<PolicyRule> crdRules() {
        List<String> crds = List.copyOf(configurations.converted().keySet());
        return crds.isEmpty()
                ? List.of()
                : List.of(rule("apiextensions.k8s.io", "customresourcedefinitions", crds, "get", "patch"));
    }

    /** To read the schemas, and for {@link CheckFields}'s dry runs. */
    static List<PolicyRule> rulesToConvert(List<Kind<?>> versions) {
        return versions.stream()
                .flatMap(kind -> Stream.of(
                        rule(
                                "apiextensions.k8s.io",
                                "customresourcedefinitions",
                                List.of(Definitions.nameOf(kind)),
                                "get"),
                        rule(kind.group(), kind.plural(), List.of(), "get", "create")))
                .distinct()
                .toList();
    }

    void addTo(Manifests manifests) {
        Key service = address.service();
        if (service == null) {
            throw new IllegalStateException("manifests need selfIssued, and not selfIssuedAt");
        }
        manifests.allow(service.namespace(), secretRules());
        manifests.allow("", configurationRules("get", "patch"));
        for (Kind<?> kind : Configurations.KINDS) {
            manifests
                    .admission(kind, configurations.name())
                    .putArray("webhooks")
                    .addAll(configurations.entries(kind));
        }
        manifests
                .container()
                .putObject("readinessProbe")
                .putObject("httpGet")
                .put("path", Webhooks.READY)
                .put("port", port)
                .put("scheme", "HTTPS");
        if (configurations.converted().isEmpty()) {
            // They match nothing yet. But they get their CA bundle now, so the release that adds a version refuses no
            // write.
            Configurations.KINDS.forEach(kind -> manifests
                    .admission(kind, configurations.name())
                    .withArray("/webhooks")
                    .insert(0, configurations.guard(kind)));
            return;
        }
        // With these, the last replica can still turn the conversion off when all else has been uninstalled.
        manifests.allowWithCrds(Stream.concat(
                        crdRules().stream(),
                        Stream.of(rule("", "services", List.of(address.conversionService()), "get")))
                .toList());
        ObjectNode spec = manifests
                .service(service.namespace(), address.conversionService())
                .putObject("spec");
        spec.putArray("ports").addObject().put("port", 443).put("targetPort", port);
        configurations.converted().forEach((crd, versions) -> {
            manifests.crd(crd).ifPresent(definition -> {
                definition.withObject("/metadata/annotations").put(Conversions.DEPLOYED, "true");
                definition.withObject("/spec").set("conversion", configurations.conversion());
            });
            for (Kind<?> version : versions) {
                manifests
                        .podLabels()
                        .put(
                                Conversions.podLabel(version.name(), Converter.version(version.apiVersion())),
                                manifests.name());
            }
        });
    }
}
