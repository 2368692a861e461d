package dev.watchkeeper.memory.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Scaling and eviction. */
record MemorySubresources(MemoryObjects objects) {
    JsonNode scaleOf(MemoryObjects.Address at) {
        if (KindRules.isBuiltIn(at.kind())
                && !KindRules.is(at.kind(), "Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")) {
            throw new MemoryRefusal(404, "NotFound", "", "the server could not find the requested resource");
        }
        ObjectNode live = objects.get(at);
        ObjectNode scale = Json.object().put("apiVersion", "autoscaling/v1").put("kind", "Scale");
        scale.set(
                "metadata",
                live.withObject("/metadata")
                        .deepCopy()
                        .retain("name", "namespace", "uid", "resourceVersion", "creationTimestamp"));
        scale.putObject("spec").put("replicas", live.at("/spec/replicas").asInt(1));
        scale.putObject("status")
                .put("replicas", live.at("/status/replicas").asInt(0))
                .put(
                        "selector",
                        live.at("/spec/selector/matchLabels")
                                .propertyStream()
                                .map(label ->
                                        label.getKey() + "=" + label.getValue().asString(""))
                                .sorted()
                                .collect(Collectors.joining(",")));
        return scale;
    }

    JsonNode scale(MemoryObjects.Address at, JsonNode wanted) {
        ObjectNode next = objects.get(at).deepCopy();
        next.withObject("/metadata")
                .setAll(((ObjectNode) wanted.path("metadata").deepCopy()).retain("uid", "resourceVersion"));
        next.withObject("/spec").put("replicas", wanted.at("/spec/replicas").asInt(0));
        objects.update(at, next);
        return at.dryRun() ? wanted : scaleOf(at);
    }

    /** A budget's status is what the test has given it. */
    JsonNode evict(MemoryObjects.Address at, JsonNode options) {
        ObjectNode pod = objects.get(at);
        boolean counts = !pod.path("metadata").has("deletionTimestamp")
                && !pod.at("/status/phase").asString("Pending").matches("Pending|Succeeded|Failed");
        boolean ready = pod.at("/status/conditions")
                .valueStream()
                .anyMatch(each -> each.path("type").asString("").equals("Ready")
                        && each.path("status").asString("").equals("True"));
        for (MemoryKinds.Served kind : objects.kinds().stream()
                .filter(each -> counts && KindRules.is(each, "PodDisruptionBudget"))
                .toList()) {
            for (ObjectNode budget :
                    objects.all(kind).stream().filter(each -> covers(each, pod)).toList()) {
                JsonNode status = budget.path("status");
                int allowed = status.path("disruptionsAllowed").asInt(0);
                int desired = status.path("desiredHealthy").asInt(0);
                if (!ready
                        && (budget.at("/spec/unhealthyPodEvictionPolicy")
                                        .asString("")
                                        .equals("AlwaysAllow")
                                || (desired > 0 && status.path("currentHealthy").asInt(0) >= desired))) {
                    continue;
                }
                if (allowed <= 0) {
                    throw new MemoryRefusal(
                                    429,
                                    "TooManyRequests",
                                    "",
                                    "Cannot evict pod as it would violate the pod's disruption budget.")
                            .causedBy("DisruptionBudget");
                }
                ObjectNode next = budget.deepCopy();
                next.withObject("/status").put("disruptionsAllowed", allowed - 1);
                objects.update(
                        new MemoryObjects.Address(
                                kind,
                                MemoryObjects.Address.of(kind, budget, "").key(),
                                "status",
                                "kube-apiserver",
                                at.dryRun()),
                        next);
            }
        }
        return objects.delete(at, options);
    }

    private static boolean covers(JsonNode budget, JsonNode pod) {
        JsonNode selector = budget.at("/spec/selector");
        if (selector.has("matchExpressions")) {
            throw MemoryRefusal.notModelled("a disruption budget with matchExpressions");
        }
        return selector.isObject()
                && budget.at("/metadata/namespace").equals(pod.at("/metadata/namespace"))
                && selector.path("matchLabels")
                        .propertyStream()
                        .allMatch(label -> label.getValue()
                                .equals(pod.at("/metadata/labels").path(label.getKey())));
    }
}
