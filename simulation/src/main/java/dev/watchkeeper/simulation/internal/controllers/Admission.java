package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.List;
import tools.jackson.databind.node.ObjectNode;

/** What a server does to a child before it stores it, beyond what the server in memory models. */
record Admission(Hub hub, Server server, Faults faults) {
    /** A child with this key in its data is like a Pod: its data cannot be changed. */
    static final String SHAPE = "shape";

    static final String CPU = "cpu";

    Request admit(Request request) {
        Request.Body sent = request.body();
        if (sent == null || !request.path().contains("/configmaps")) {
            return request;
        }
        var child = (ObjectNode) Json.tree(sent.bytes());
        if (!child.has("data")) {
            return request;
        }
        String namespace = request.path().replaceFirst(".*/namespaces/([^/]+)/.*", "$1");
        ObjectNode live = request.method().equals("POST")
                ? null
                : server.find(
                                Server.MAPS,
                                new Key(namespace, child.at("/metadata/name").asString()))
                        .orElse(null);
        if (live != null) {
            if (live.path("data").has(SHAPE) && !live.path("data").equals(child.path("data"))) {
                throw new ApiException(
                        422,
                        "Invalid",
                        "data is immutable",
                        Duration.ZERO,
                        List.of(new StatusCause("data", "is immutable", "FieldValueForbidden")));
            }
            return request;
        }

        if (hub.has(Feature.ADMISSION) && child.path("data").has(SHAPE)) {
            child.withObject("/data").put(CPU, "250m");
        }
        if (faults.has(Action.STRIP_MARKS, "")) {
            child.withObject("/metadata").remove(List.of("labels", "annotations"));
        }
        return Request.write(request.method(), request.path(), sent.contentType(), child)
                .guardedBy(request.guard());
    }
}
