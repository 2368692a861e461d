package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Conversions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.helpers.NOPLogger;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What the cluster shows of the Service through which a CRD is converted. */
record ConversionService(CrdServer server, JsonNode crd) {
    private static final String CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/";

    private JsonNode reference() {
        return crd.at("/spec/conversion/webhook/clientConfig/service");
    }

    private String namespacePath() {
        return "/api/v1/namespaces/" + reference().path("namespace").asString("");
    }

    private Optional<ObjectNode> find(JsonNode service) {
        return service.isObject()
                ? server.find("/api/v1/namespaces/" + service.path("namespace").asString("") + "/services/"
                        + service.path("name").asString(""))
                : Optional.empty();
    }

    /** Those that may still get a request, also while they stop. */
    private List<JsonNode> pods() {
        String selector = find(reference()).stream()
                .flatMap(service -> service.at("/spec/selector").propertyStream())
                .map(label -> label.getKey() + "=" + label.getValue().asString(""))
                .collect(Collectors.joining(","));
        return selector.isEmpty()
                ? List.of()
                : items(Request.get(namespacePath() + "/pods").with("labelSelector", selector))
                        .filter(pod -> !List.of("Succeeded", "Failed")
                                .contains(pod.at("/status/phase").asString("")))
                        .toList();
    }

    private Stream<JsonNode> items(Request list) {
        return server.rest().tree(list).path("items").valueStream();
    }

    private static boolean isReady(JsonNode pod) {
        return !pod.path("metadata").has("deletionTimestamp")
                && pod.at("/status/conditions")
                        .valueStream()
                        .anyMatch(
                                condition -> condition.path("type").asString("").equals("Ready")
                                        && condition.path("status").asString("").equals("True"));
    }

    boolean hasReadyPod() {
        return pods().stream().anyMatch(ConversionService::isReady);
    }

    /** Its CA bundle. Empty unless a Pod is ready, and every Pod converts these versions. */
    Optional<JsonNode> bundleFor(List<String> versions) {
        List<JsonNode> pods = pods();
        String kind = crd.at("/spec/names/kind").asString("");
        if (pods.stream().noneMatch(ConversionService::isReady)
                || !pods.stream()
                        .allMatch(pod -> versions.stream()
                                .allMatch(version ->
                                        pod.at("/metadata/labels").has(Conversions.podLabel(kind, version))))) {
            return Optional.empty();
        }
        return items(Request.get(CONFIGURATIONS + "validatingwebhookconfigurations"))
                .flatMap(configuration -> Conversions.clientConfigIn(configuration).stream())
                .filter(config -> isOurs(config.path("service")))
                .findFirst()
                .map(config -> config.get("caBundle"));
    }

    private boolean isOurs(JsonNode service) {
        return Stream.of("namespace", "name")
                .allMatch(field -> service.path(field).equals(reference().path(field)));
    }

    /** Deleting the operator's namespace leaves its webhook configurations, and they refuse every write. */
    void removeDeadConfigurations(Consumer<String> report) {
        Map<String, List<JsonNode>> bySort = new TreeMap<>();
        Stream.of("mutating", "validating")
                .map(sort -> CONFIGURATIONS + sort + "webhookconfigurations")
                .forEach(path -> bySort.put(path, items(Request.get(path)).toList()));
        Set<String> ours = bySort.values().stream()
                .flatMap(List::stream)
                .filter(this::converts)
                .map(CrdComparison::nameOf)
                .collect(Collectors.toSet());
        var deletions =
                new Deletions("stop-conversion", () -> null, line -> report.accept(line + "."), NOPLogger.NOP_LOGGER);
        bySort.forEach((path, configurations) -> configurations.stream()
                .filter(configuration -> ours.contains(CrdComparison.nameOf(configuration)))
                .forEach(configuration -> deletions.pass(
                        "Deleted " + path.substring(CONFIGURATIONS.length()) + "/"
                                + CrdComparison.nameOf(configuration),
                        new Evidence.Uninstalled(isDead(configuration), "its Services have gone"),
                        () -> deleteUnchanged(path, configuration))));
    }

    private boolean deleteUnchanged(String path, JsonNode object) {
        ObjectNode options = Json.object();
        options.putObject("preconditions").set("resourceVersion", object.at("/metadata/resourceVersion"));
        server.rest().tree(Request.write("DELETE", path + "/" + CrdComparison.nameOf(object), Request.JSON, options));
        return true;
    }

    /** A CRD whose conversion a stopping replica has turned off no longer names the Service. */
    private boolean converts(JsonNode configuration) {
        return servicesOf(configuration).anyMatch(service -> service.isObject() && isOurs(service))
                || configuration
                        .path("webhooks")
                        .valueStream()
                        .filter(hook -> hook.path("name").asString("").equals(Conversions.GUARD))
                        .flatMap(hook -> hook.path("rules").valueStream())
                        .anyMatch(rule -> rule.at("/apiGroups/0").equals(crd.at("/spec/group"))
                                && rule.at("/resources/0").equals(crd.at("/spec/names/plural")));
    }

    private static Stream<JsonNode> servicesOf(JsonNode configuration) {
        return configuration.path("webhooks").valueStream().map(hook -> hook.at("/clientConfig/service"));
    }

    private boolean isDead(JsonNode configuration) {
        return configuration.at("/metadata/annotations").has(Conversions.DEPLOYED)
                && servicesOf(configuration)
                        .allMatch(service -> service.isObject() && find(service).isEmpty());
    }
}
