package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What keeps an operator's webhooks answering through a rollout or a drain. It adds nothing that the user has written.
 */
public final class Availability {
    private final Key operator;
    private final List<ObjectNode> written = new ArrayList<>();

    private Availability(Key operator) {
        this.operator = operator;
    }

    /**
     * Completes the derived objects, and the patch of the Pods' template.
     *
     * @param generated the files in {@code deploy} that are not the user's
     */
    public static List<ObjectNode> addTo(
            List<ObjectNode> derived, ObjectNode podPatch, Key operator, Path deploy, Set<String> generated)
            throws IOException {
        if (derived.stream().allMatch(object -> object.path("webhooks").isEmpty())) {
            return derived;
        }
        var availability = new Availability(operator);
        try (Stream<Path> files = Files.list(deploy)) {
            for (Path file : files.sorted().toList()) {
                String name = file.getFileName().toString();
                if (name.matches("(?i).*\\.ya?ml") && !generated.contains(name) && Files.isRegularFile(file)) {
                    availability.read(file);
                }
            }
        }
        return availability.addTo(derived, podPatch);
    }

    private void read(Path file) throws IOException {
        try {
            written.addAll(Yaml.read(file));
        } catch (IllegalArgumentException | CharacterCodingException e) {
            System.out.println(file + " was not searched for a disruption budget: " + Text.of(e));
        }
    }

    private Stream<ObjectNode> written(String kind) {
        return written.stream()
                .filter(object -> object.path("kind").asString("").equals(kind));
    }

    private Optional<JsonNode> inDeployment(String pointer) {
        return written("Deployment")
                .filter(object -> object.at("/metadata/name").asString("").equals(operator.name()))
                .map(object -> object.at(pointer))
                .filter(value -> !value.isEmpty())
                .findFirst();
    }

    private List<ObjectNode> addTo(List<ObjectNode> derived, ObjectNode podPatch) {
        // Every release's Pods have these labels, so the old ones convert until the new ones are ready.
        JsonNode labels = inDeployment("/spec/selector/matchLabels").orElseGet(() -> {
            podPatch.withObject("/spec/template/metadata/labels").put("app.kubernetes.io/name", operator.name());
            return Json.object().put("app.kubernetes.io/name", operator.name());
        });
        derived.stream()
                .filter(object -> object.path("kind").asString("").equals("Service"))
                .forEach(service -> service.withObject("/spec").set("selector", labels));
        if (inDeployment("/spec/template/spec/topologySpreadConstraints").isEmpty()) {
            podPatch.withArray("/spec/template/spec/topologySpreadConstraints")
                    .addObject()
                    .put("maxSkew", 1)
                    .put("topologyKey", "kubernetes.io/hostname")
                    .put("whenUnsatisfiable", "ScheduleAnyway")
                    .set("matchLabelKeys", Json.treeOf(List.of("pod-template-hash")))
                    .putObject("labelSelector")
                    .set("matchLabels", labels);
        }
        // The server refuses to evict a Pod that has two budgets.
        return written("PodDisruptionBudget").anyMatch(budget -> selects(budget, labels))
                ? derived
                : Stream.concat(derived.stream(), Stream.of(budget(labels))).toList();
    }

    private boolean selects(JsonNode budget, JsonNode labels) {
        JsonNode ofPods = inDeployment("/spec/template/metadata/labels").orElse(labels);
        JsonNode selector = budget.at("/spec/selector");
        return budget.at("/metadata/namespace").asString(operator.namespace()).equals(operator.namespace())
                && selector.isObject()
                && selector.path("matchLabels")
                        .propertyStream()
                        .allMatch(label -> label.getValue().equals(ofPods.path(label.getKey())))
                && selector.path("matchExpressions").valueStream().allMatch(term -> {
                    JsonNode value = ofPods.path(term.path("key").asString(""));
                    boolean found = term.has("values")
                            ? term.get("values").valueStream().anyMatch(value::equals)
                            : !value.isMissingNode();
                    return found == term.path("operator").asString("").matches("In|Exists");
                });
    }

    private ObjectNode budget(JsonNode labels) {
        ObjectNode budget = Manifests.object("policy/v1", "PodDisruptionBudget", operator.namespace(), operator.name());
        budget.putObject("spec")
                .put("maxUnavailable", 1)
                .put("unhealthyPodEvictionPolicy", "AlwaysAllow")
                .putObject("selector")
                .set("matchLabels", labels);
        return budget;
    }
}
