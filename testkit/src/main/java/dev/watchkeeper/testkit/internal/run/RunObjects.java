package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.parts.internal.evidence.OwnerLease;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The objects of one run: those in its namespace, and those that it has made elsewhere. */
final class RunObjects {
    private final Mirror mirror;
    private final boolean namesItsRun;
    private final String namespace;
    private final Set<String> elsewhere = ConcurrentHashMap.newKeySet();
    private final Map<String, Boolean> made = new ConcurrentHashMap<>();
    private volatile @Nullable String trespass;

    RunObjects(Mirror mirror, boolean namesItsRun) {
        this.mirror = mirror;
        this.namesItsRun = namesItsRun;
        namespace = mirror.server()
                .tree(Request.write(
                        "POST",
                        "/api/v1/namespaces",
                        Request.JSON,
                        Json.treeOf(Map.of("metadata", Map.of("generateName", "run-")))))
                .at("/metadata/name")
                .asString();
    }

    String namespace() {
        return namespace;
    }

    Call send(Request request, boolean byOperator) {
        Mirror.Answer answer = mirror.send(request);
        ApiPath path = ApiPath.of(request.path());
        if (path == null
                || request.method().equals("GET")
                || request.path().contains("dryRun")
                || path.plural().endsWith("reviews")) {
            return answer;
        }
        JsonNode object = Json.tree(answer.body());
        var key = new Key(
                path.namespace(), path.name().isEmpty() ? ApiPath.keyOf(object).name() : path.name());
        boolean created = answer.status() == 201 && path.subresource().isEmpty();
        if (created && byOperator) {
            made.put(
                    ApiPath.uidOf(object),
                    StackWalker.getInstance()
                            .walk(frames -> frames.anyMatch(
                                    frame -> frame.getMethodName().equals("ensure")
                                            && frame.getClassName().startsWith("dev.watchkeeper.controller"))));
        }
        boolean named = key.toString().contains(namespace)
                && !(path.plural().equals("namespaces") && key.name().equals(namespace));
        if (!path.namespace().equals(namespace)) {
            if (created || named) {
                elsewhere.add(path.object(key));
            }
            if (byOperator
                    && (!elsewhere.contains(path.object(key))
                            || (namesItsRun && !named && !key.namespace().isEmpty()))) {
                trespass = request.toString();
            }
        }
        return answer;
    }

    /** What runs share is never compared, so it could hide any fault. */
    void requireOwnWrites() {
        if (trespass != null) {
            throw new IllegalStateException(
                    "a run has a namespace of its own, and the controller wrote outside it: " + trespass
                            + ". An object elsewhere must be made by the run, with run.namespace() in its name or its namespace's");
        }
    }

    /** The UIDs of those that the operator has made, and whether by {@code ensure}. */
    Map<String, Boolean> made() {
        return made;
    }

    private boolean isOurs(Mirror.Feed feed, JsonNode object) {
        Key key = ApiPath.keyOf(object);
        boolean evidence = feed.path.plural().equals("leases") && OwnerLease.isNamed(key.name());
        return !evidence
                && !feed.path.plural().equals("events")
                && (key.namespace().equals(namespace) || elsewhere.contains(feed.path.object(key)));
    }

    /** Each as a change that leads to its present state. */
    List<Mirror.Change> all() {
        Map<String, Mirror.Change> byUid = new LinkedHashMap<>();
        synchronized (mirror) {
            mirror.awaitCurrent();
            mirror.feeds()
                    .forEach(feed -> feed.objects.values().stream()
                            .filter(object -> isOurs(feed, object))
                            .forEach(object -> byUid.putIfAbsent(
                                    ApiPath.uidOf(object), new Mirror.Change(feed, null, object, object))));
        }
        return List.copyOf(byUid.values());
    }

    List<Mirror.Change> changes() {
        synchronized (mirror) {
            return mirror.feeds().stream()
                    .flatMap(feed -> feed.changes.stream())
                    .filter(change -> isOurs(change.feed(), change.last()))
                    .toList();
        }
    }

    Set<String> goneUids() {
        return changes().stream()
                .filter(change -> change.after() == null)
                .map(change -> ApiPath.uidOf(change.last()))
                .collect(Collectors.toSet());
    }

    /** Removes the run's objects: at once those that the next run could meet, and the others meanwhile. */
    void retire(boolean hasWorkloads) {
        List<Request> later = new ArrayList<>();
        for (Mirror.Change each : all()) {
            String path = each.feed().path.object(ApiPath.keyOf(each.last()));
            Consumer<Request> send =
                    elsewhere.contains(path) || each.last().at("/spec/ports/0").has("nodePort") || hasWorkloads
                            ? this::unlessGone
                            : later::add;
            if (each.last().path("metadata").has("finalizers")) {
                send.accept(Request.write(
                        "PATCH",
                        path,
                        Request.MERGE_PATCH,
                        Json.treeOf(Map.of("metadata", Map.of("finalizers", List.of())))));
            }
            send.accept(Request.write(
                    "DELETE",
                    path,
                    Request.JSON,
                    Json.object().put("propagationPolicy", "Background").put("gracePeriodSeconds", 0)));
        }
        var surroundings = new Surroundings(mirror, hasWorkloads);
        while (surroundings.step(
                all().stream()
                        .filter(each -> each.last().path("metadata").has("deletionTimestamp")
                                && (hasWorkloads
                                        || !ApiPath.keyOf(each.last())
                                                .namespace()
                                                .equals(namespace)))
                        .toList(),
                Set.of())) {}
        later.add(Request.write("DELETE", "/api/v1/namespaces/" + namespace, Request.JSON, Json.object()));
        if (!hasWorkloads) {
            // It is empty, which its controller would take a hundred requests to find out.
            later.add(Request.write(
                    "PUT",
                    "/api/v1/namespaces/" + namespace + "/finalize",
                    Request.JSON,
                    Json.treeOf(Map.of("metadata", Map.of("name", namespace)))));
        }
        mirror.retire(namespace, later);
    }

    private void unlessGone(Request request) {
        try {
            mirror.send(request);
        } catch (ApiException e) {
            if (e.code() != 404) {
                throw e;
            }
        }
    }
}
