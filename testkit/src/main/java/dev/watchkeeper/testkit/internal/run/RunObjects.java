package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.parts.internal.evidence.OwnerLease;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The objects of one run: those in its namespace, and those that it has made elsewhere. */
final class RunObjects {
    private final Mirror mirror;
    private final Setup setup;
    private final String namespace;

    /** Objects up to this version are older than the run. */
    private final long start;

    private final Set<String> elsewhere = ConcurrentHashMap.newKeySet();
    private final Set<String> aside = ConcurrentHashMap.newKeySet();
    private final Map<String, Boolean> made = new ConcurrentHashMap<>();

    /** By their paths, the objects that a process has changed and not made, as they were before. */
    private final Map<String, JsonNode> borrowed = new ConcurrentHashMap<>();

    private volatile @Nullable String trespass;

    RunObjects(Mirror mirror, Setup setup) {
        this.mirror = mirror;
        this.setup = setup;
        Optional<String> given = setup.subject().namespaceOfProcess();
        JsonNode answer = mirror.server()
                .tree(
                        given.isPresent()
                                ? Request.get("/api/v1/namespaces").with("limit", 1)
                                : Request.write(
                                        "POST",
                                        "/api/v1/namespaces",
                                        Request.JSON,
                                        Json.treeOf(Map.of("metadata", Map.of("generateName", "run-")))));
        namespace = given.orElseGet(() -> ApiPath.keyOf(answer).name());
        start = ApiPath.versionOf(answer);
    }

    String namespace() {
        return namespace;
    }

    Answer send(Request request, boolean byOperator) {
        ApiPath path = ApiPath.of(request.path());
        if (path == null || !path.isStoredBy(request)) {
            return mirror.send(request);
        }
        Answer answer = mirror.send(request);
        JsonNode before = answer.before();
        if (setup.subject().isProcess()
                && answer.changed()
                && before.isObject()
                && !path.namespace().equals(namespace)
                && !elsewhere.contains(path.object(ApiPath.keyOf(before)))) {
            borrowed.putIfAbsent(path.object(ApiPath.keyOf(before)), before);
        }
        JsonNode object = Json.tree(answer.body());
        var key = new Key(
                path.namespace(), path.name().isEmpty() ? ApiPath.keyOf(object).name() : path.name());
        boolean created = answer.status() == 201 && path.subresource().isEmpty();
        if (created && byOperator) {
            made.put(ApiPath.uidOf(object), request.method().equals("PATCH"));
        }
        boolean shared = !setup.subject().isProcess();
        boolean named = shared
                && key.toString().contains(namespace)
                && !(path.plural().equals("namespaces") && key.name().equals(namespace));
        if (!path.namespace().equals(namespace)) {
            if (created || named) {
                elsewhere.add(path.object(key));
            }
            if (byOperator
                    && shared
                    && (!elsewhere.contains(path.object(key))
                            || (setup.namesItsRun && !named && !key.namespace().isEmpty()))) {
                trespass = request.toString();
            }
        }
        // A heartbeat would be a thousand writes to crash at.
        return !shared
                        && !setup.ignored.isEmpty()
                        && !request.method().equals("DELETE")
                        && StateReader.areAlike(before, object, setup.ignored)
                ? answer.withChanged(false)
                : answer;
    }

    /** The object that is written belongs to no run. The mirror waits, so that no run sees it before that is known. */
    Answer sendAside(Request request) {
        synchronized (mirror) {
            Answer answer = mirror.server().call(request, Answer::new);
            aside.add(ApiPath.uidOf(Json.tree(answer.body())));
            if (request.path().contains("/customresourcedefinitions")) {
                mirror.forgetDiscovery();
            }
            return answer;
        }
    }

    /** What runs share is never compared, so it could hide any fault. */
    void requireOwnWrites() {
        if (trespass != null) {
            throw new IllegalStateException(
                    "a run has a namespace of its own, and the controller wrote outside it: " + trespass
                            + ". An object elsewhere must be made by the run, with run.namespace() in its name or its namespace's");
        }
    }

    /** The titles of the objects that are no run's and that a process has changed, unless they are to be ignored. */
    List<String> changedShared() {
        return borrowed.values().stream()
                .filter(object -> !setup.ignores(object.path("kind").asString(), Step.titleOf(object)))
                .map(Step::titleOf)
                .toList();
    }

    /** The UIDs of those that the operator has made, and whether by an apply. */
    Map<String, Boolean> made() {
        return made;
    }

    boolean isOfSample(ApiPath path) {
        return setup.samples.stream()
                .anyMatch(sample ->
                        Step.titleOf(sample).equals(mirror.follow(path).kind() + " " + path.name()));
    }

    /** The operator sees neither an earlier run, nor a cluster-scoped owner that another test has left. */
    boolean isVisible(Mirror.Feed feed, JsonNode object) {
        String where = ApiPath.keyOf(object).namespace();
        return where.isEmpty()
                ? !(feed.path.isCustom() && setup.isSampleKind(feed.kind()) && ApiPath.versionOf(object) < start)
                : !mirror.isRetired(where);
    }

    private boolean isOurs(Mirror.Feed feed, JsonNode object) {
        Key key = ApiPath.keyOf(object);
        boolean evidence = feed.path.plural().equals("leases") && OwnerLease.isNamed(key.name());
        return !evidence
                && !feed.path.plural().equals("events")
                && !aside.contains(ApiPath.uidOf(object))
                && ApiPath.versionOf(object) > start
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

    /**
     * The UIDs of the children that were made when their owners had gone. No operator can avoid that while its cache is
     * behind, and they are only collected again.
     */
    Set<String> bornTooLate() {
        List<Mirror.Change> changes = changes();
        Map<String, Long> ends = new HashMap<>();
        changes.stream()
                .filter(change -> change.after() == null)
                .forEach(change -> ends.put(ApiPath.uidOf(change.last()), ApiPath.versionOf(change.last())));
        return changes.stream()
                .filter(change -> change.before() == null
                        && !change.last().at("/metadata/ownerReferences").isEmpty())
                .map(Mirror.Change::last)
                .filter(child -> child.at("/metadata/ownerReferences")
                        .valueStream()
                        .allMatch(owner -> ends.getOrDefault(owner.path("uid").asString(), Long.MAX_VALUE)
                                < ApiPath.versionOf(child)))
                .map(ApiPath::uidOf)
                .collect(Collectors.toSet());
    }

    Set<String> goneUids() {
        return changes().stream()
                .filter(change -> change.after() == null)
                .map(change -> ApiPath.uidOf(change.last()))
                .collect(Collectors.toSet());
    }

    /** Removes the run's objects: at once those that the next run could meet, and the others meanwhile. */
    void retire() {
        boolean hasWorkloads = mirror.hasWorkloads;
        boolean reused = setup.subject().isProcess();
        List<Request> later = new ArrayList<>();
        for (Mirror.Change each : all()) {
            String path = each.feed().path.object(ApiPath.keyOf(each.last()));
            Consumer<Request> send = elsewhere.contains(path)
                            || each.last().at("/spec/ports/0").has("nodePort")
                            || hasWorkloads
                            || reused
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
        var surroundings = new Surroundings(mirror, new Health(), (what, refusal) -> {});
        while (surroundings.step(
                all().stream()
                        .filter(each -> each.last().path("metadata").has("deletionTimestamp")
                                && (hasWorkloads
                                        || reused
                                        || !ApiPath.keyOf(each.last())
                                                .namespace()
                                                .equals(namespace)))
                        .toList(),
                Set.of())) {}
        if (reused) {
            borrowed.forEach(this::restore);
            mirror.forgetChanges();
            return;
        }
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

    private void restore(String path, JsonNode before) {
        unlessGone(Request.write(
                "PATCH",
                path,
                Request.JSON_PATCH,
                Json.treeOf(Stream.of("/metadata/labels", "/metadata/annotations", "/spec", "/data")
                        .filter(pointer -> pointer.startsWith("/metadata")
                                || before.at(pointer).isObject())
                        .map(pointer -> Map.of(
                                "op",
                                "add",
                                "path",
                                pointer,
                                "value",
                                before.at(pointer).isObject() ? before.at(pointer) : Json.object()))
                        .toList())));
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
