package dev.watchkeeper.controller.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.internal.Informers;
import dev.watchkeeper.informer.internal.NamespaceChoice;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.RawObject;
import dev.watchkeeper.transport.internal.Request;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.ResourceNames;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The one write path. {@link PassWrites} adds what only a reconcile has: an owner, a fence, and a memory. */
public class Writes implements Client {
    private static final int STATUS_ATTEMPTS = 5;
    private static final String APPLY = "application/apply-patch+yaml";

    /** What a request is aimed at. */
    record Target<R extends HasMetadata>(Kind<R> kind, Resource resource, Key key) {
        String path() {
            return resource.path(key.namespace(), key.name());
        }
    }

    /**
     * What an apply wants. Most applies are skipped, so the request's body is made only on demand.
     *
     * @param json what the caller gave
     * @param uid the object's own, for a status; otherwise empty
     */
    record Desired(byte[] json, String uid, Function<JsonNode, ObjectNode> toBody) {
        ObjectNode body() {
            return toBody.apply(Json.tree(json));
        }
    }

    /** The server's answer to a write. */
    record Answer(int code, byte[] json, Metadata metadata) {}

    final RestClient server;
    final Informers informers;
    private final String fieldManager;
    private final String defaultNamespace;

    public Writes(RestClient server, Informers informers, String fieldManager, String defaultNamespace) {
        this.server = server;
        this.informers = informers;
        this.fieldManager = fieldManager;
        this.defaultNamespace = defaultNamespace;
    }

    @Override
    public <R extends HasMetadata> Optional<R> fetch(Kind<R> kind, Key key) {
        Target<R> target = target(kind, key);
        return fetchJson(target).map(json -> Codec.decode(kind, key, json));
    }

    Optional<byte[]> fetchJson(Target<?> target) {
        try {
            return Optional.of(exchange(target, Request.get(target.path())).json());
        } catch (ApiException e) {
            if (isNotFound(e)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    @Override
    public <R extends HasMetadata> List<R> fetchAll(Kind<R> kind, String namespace, Selector selector) {
        NamespaceChoice.requireNameOrAll(namespace);
        List<R> objects = new ArrayList<>();
        Request request =
                Request.get(server.discovery().resolve(kind).path(namespace)).with("labelSelector", selector);
        requesting(
                kind,
                () -> Pager.list(
                        server,
                        request,
                        false,
                        Pager.Items.of(
                                raw -> objects.add(Codec.decode(
                                        kind,
                                        Metadata.of(raw).key(),
                                        Json.bytes(((ObjectNode) raw.tree())
                                                .put("apiVersion", kind.apiVersion())
                                                .put("kind", kind.name())))),
                                objects::clear)));
        return objects;
    }

    @Override
    public <R extends HasMetadata> R apply(R desired) {
        Target<R> target = target(desired);
        return decode(
                target,
                apply(
                        target,
                        "",
                        new Desired(
                                Json.bytes(desired),
                                "",
                                json -> adopt(target, body(json).without("status")))));
    }

    @Override
    public <R extends HasMetadata> R applyStatus(R object, Object status) {
        Target<R> target = target(object);
        return decode(target, applyStatus(target, object.getMetadata().getUid(), status));
    }

    Supplier<byte[]> applyStatus(Target<?> target, @Nullable String uid, Object status) {
        if (!target.resource().hasStatus()) {
            throw new TerminalException(target.kind() + " has no status subresource");
        }
        return apply(target, "/status", new Desired(Json.bytes(status), requireNonNullElse(uid, ""), json -> {
            ObjectNode body = Json.object()
                    .put("apiVersion", target.kind().apiVersion())
                    .put("kind", target.kind().name());
            body.putObject("metadata").put("name", target.key().name()).put("uid", uid);
            return body.set("status", json);
        }));
    }

    /** Returns the resulting object's JSON, which a skipped apply would rather not inflate. */
    Supplier<byte[]> apply(Target<?> target, String subresource, Desired desired) {
        return applyNow(target, subresource, desired.body(), request -> send(target, request))::json;
    }

    /**
     * The status endpoint ignores a UID, so there a resourceVersion makes sure of the object. If only that has moved
     * on, the request is made again.
     */
    final Answer applyNow(Target<?> target, String subresource, ObjectNode body, Function<Request, Answer> sender) {
        Function<JsonNode, Answer> attempt = json -> sender.apply(
                Request.write("PATCH", target.path() + subresource, APPLY, json).with("force", true));
        String uid = body.at("/metadata/uid").asString("");
        if (subresource.isEmpty() || uid.isEmpty()) {
            return attempt.apply(body);
        }
        String version = informers
                .cached(target.kind(), target.key(), false)
                .filter(cached -> cached.uid().equals(uid))
                .map(Snapshot::resourceVersion)
                .orElse("");
        for (int attempts = 1; ; attempts++) {
            if (version.isEmpty()) {
                Metadata live = exchange(target, Request.get(target.path())).metadata();
                if (!live.uid().equals(uid)) {
                    throw new ApiException(
                            409,
                            "Conflict",
                            describe(target) + " has been replaced by another of the same name",
                            Duration.ZERO);
                }
                version = live.resourceVersion();
            }
            ObjectNode guarded = body.deepCopy();
            guarded.withObject("/metadata").put("resourceVersion", version);
            try {
                return attempt.apply(guarded);
            } catch (ApiException e) {
                if (e.code() != 409 || attempts == STATUS_ATTEMPTS) {
                    throw e;
                }
                version = "";
            }
        }
    }

    @Override
    public <R extends HasMetadata> R create(R object) {
        Target<R> target = target(object);
        return decode(
                target,
                send(
                        target,
                        Request.write(
                                "POST",
                                target.resource().path(target.key().namespace()),
                                Request.JSON,
                                adopt(target, body(Json.treeOf(object)))))::json);
    }

    @Override
    public <R extends HasMetadata> R update(R object) {
        return replace(object, "");
    }

    @Override
    public <R extends HasMetadata> R updateStatus(R object) {
        return replace(object, "/status");
    }

    private <R extends HasMetadata> R replace(R object, String subresource) {
        Target<R> target = target(object);
        String version = object.getMetadata().getResourceVersion();
        if (object.getMetadata().getAdditionalProperties().containsKey(Codec.PARTIAL_MARK)) {
            throw new IllegalArgumentException(
                    describe(target)
                            + " comes from a transformed or metadata-only cache, so an update would destroy fields; fetch it first, or use patch or apply");
        }
        if (version == null) {
            throw new IllegalArgumentException(
                    describe(target) + " has no resourceVersion; update an object that was read, or use apply");
        }
        byte[] original = informers
                .cached(target.kind(), target.key(), true)
                .filter(cached -> cached.resourceVersion().equals(version))
                .map(Snapshot::json)
                .orElseGet(() -> exchange(target, Request.get(target.path())).json());
        JsonNode current = Json.tree(original);
        if (!version.equals(current.at("/metadata/resourceVersion").asString(""))) {
            throw new ApiException(409, "Conflict", describe(target) + " has changed since it was read", Duration.ZERO);
        }
        JsonNode body = Trees.graft(
                current, Json.treeOf(Codec.decode(target.kind(), target.key(), original)), Json.treeOf(object));
        return decode(
                target, send(target, Request.write("PUT", target.path() + subresource, Request.JSON, body))::json);
    }

    @Override
    public <R extends HasMetadata> R patch(R object, Object mergePatch) {
        Target<R> target = target(object);
        if (!(Json.treeOf(mergePatch) instanceof ObjectNode body)) {
            throw new IllegalArgumentException("a merge patch must be an object, such as a Map");
        }
        if (object.getMetadata().getUid() != null) {
            body.withObject("/metadata").put("uid", object.getMetadata().getUid());
        }
        return decode(target, patch(target, body)::json);
    }

    Answer patch(Target<?> target, ObjectNode body) {
        return send(target, Request.write("PATCH", target.path(), Request.MERGE_PATCH, body));
    }

    @Override
    public boolean delete(HasMetadata object) {
        Target<?> target = target(object);
        ObjectMeta metadata = object.getMetadata();
        if (metadata.getUid() == null || metadata.getResourceVersion() == null) {
            throw new IllegalArgumentException(
                    describe(target) + " has no UID and resourceVersion; delete an object that was read");
        }
        return delete(target, metadata.getUid(), metadata.getResourceVersion());
    }

    boolean delete(Target<?> target, String uid, String existedAt) {
        ObjectNode options = Json.object().put("propagationPolicy", "Background");
        options.putObject("preconditions").put("uid", uid);
        try {
            Answer answer = exchange(target, Request.write("DELETE", target.path(), Request.JSON, options));
            if (answer.metadata().deletionTime() == null || isGone(answer)) {
                removed(target, uid, existedAt);
            } else {
                informers.written(target.kind(), answer.json());
            }
            return true;
        } catch (ApiException e) {
            if (!isNotFound(e) && !(e.code() == 409 && Text.of(e).contains("UID"))) {
                throw e;
            }
            informers.deleted(target.kind(), target.key(), uid, existedAt);
            return false;
        }
    }

    void removed(Target<?> target, String uid, String existedAt) {
        informers.deleted(target.kind(), target.key(), uid, existedAt);
    }

    @Override
    public Kind<GenericKubernetesResource> resolve(String resource) {
        return ResourceNames.resolve(server, resource);
    }

    /** Sends a write that leaves an object, and shows the result in the caches. */
    Answer send(Target<?> target, Request request) {
        Answer answer = exchange(target, request.with("fieldManager", fieldManager));
        if (isGone(answer)) {
            informers.deleted(
                    target.kind(),
                    answer.metadata().key(),
                    answer.metadata().uid(),
                    answer.metadata().resourceVersion());
        } else {
            informers.written(target.kind(), answer.json());
        }
        return answer;
    }

    /** Removing the last finalizer deletes the object, yet is answered with it. */
    private static boolean isGone(Answer answer) {
        return answer.metadata().deletionTime() != null
                && answer.metadata().finalizers().isEmpty()
                && Json.tree(answer.json())
                                .at("/metadata/deletionGracePeriodSeconds")
                                .asLong(-1)
                        == 0;
    }

    Answer exchange(Target<?> target, Request request) {
        return requesting(
                target.kind(),
                () -> server.call(request, (code, json) -> {
                    Metadata metadata = Metadata.of(RawObject.of(json, false));
                    if (metadata.key().name().isEmpty() && !request.method().equals("DELETE")) {
                        throw new ApiException(
                                0, "", request + " was answered with JSON that is not an object", Duration.ZERO);
                    }
                    return new Answer(code, json, metadata);
                }));
    }

    <V> V requesting(Kind<?> kind, Supplier<V> request) {
        try {
            return request.get();
        } catch (ApiException e) {
            // A missing object gets a Status that names it; a missing kind gets plain text, or a Status without a name.
            if (e.code() == 404 && !Text.of(e).contains("\" not found")) {
                server.discovery().forget(kind);
                server.discovery().resolve(kind);
            }
            throw e;
        }
    }

    /** Where a reconcile sets its object as the owner. */
    ObjectNode adopt(Target<?> target, ObjectNode body) {
        return body;
    }

    static boolean isNotFound(ApiException e) {
        return e.code() == 404 && e.reason().equals("NotFound");
    }

    <R extends HasMetadata> Target<R> target(Kind<R> kind, Key key) {
        Resource resource = server.discovery().resolve(kind);
        return new Target<>(
                kind,
                resource,
                new Key(
                        !resource.namespaced() ? "" : key.namespace().isEmpty() ? defaultNamespace : key.namespace(),
                        key.name()));
    }

    @SuppressWarnings("unchecked") // getClass() of an R.
    private <R extends HasMetadata> Target<R> target(R object) {
        ObjectMeta metadata = object.getMetadata();
        if (metadata == null || object.getApiVersion() == null || object.getKind() == null) {
            throw new IllegalArgumentException("an object needs apiVersion, kind and metadata to be written");
        }
        return target(
                new Kind<>(object.getApiVersion(), object.getKind(), (Class<R>) object.getClass()),
                new Key(requireNonNullElse(metadata.getNamespace(), ""), requireNonNullElse(metadata.getName(), "")));
    }

    private static ObjectNode body(JsonNode object) {
        var body = (ObjectNode) object;
        body.withObject("/metadata").remove(List.of("managedFields", "namespace", Codec.PARTIAL_MARK));
        return body;
    }

    private static <R extends HasMetadata> R decode(Target<R> target, Supplier<byte[]> json) {
        return Codec.decode(target.kind(), target.key(), json.get());
    }

    static String describe(Target<?> target) {
        return target.kind().name() + " " + target.key();
    }
}
