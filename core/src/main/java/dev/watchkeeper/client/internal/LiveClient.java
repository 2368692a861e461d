package dev.watchkeeper.client.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.state.Bodies;
import dev.watchkeeper.client.internal.state.Digests;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.client.internal.write.ObjectRequests;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.client.internal.write.Writer;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Discovery;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.ResourceNames;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.ForeignAnnotations;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.VersionInfo;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** The one implementation of {@link Client}. It turns users' objects into {@link Write}s, and answers into objects. */
public final class LiveClient implements Client {
    private static final String INCOMPLETE = "an object needs apiVersion, kind and metadata to be written";

    private final ObjectRequests requests;
    private final Discovery discovery;
    private final InformerRegistry informers;
    private final JsonCodec classes;
    private final String defaultNamespace;
    private final Writer writer;
    private final Supplier<LiveClient> dryRun;

    LiveClient(
            ObjectRequests requests,
            InformerRegistry informers,
            JsonCodec classes,
            String defaultNamespace,
            Writer writer,
            Supplier<LiveClient> dryRun) {
        this.dryRun = dryRun;
        this.requests = requests;
        this.informers = informers;
        this.classes = classes;
        this.defaultNamespace = defaultNamespace;
        this.writer = writer;
        discovery = requests.server().discovery();
    }

    @Override
    public <R extends HasMetadata> Optional<R> fetch(Kind<R> kind, Key key) {
        Observed live = read(kind, key);
        return live.exists() ? Optional.of(Codec.decode(classes, kind, key, live.json())) : Optional.empty();
    }

    public Observed read(Kind<?> kind, Key key) {
        return requests.noting(() -> requests.get(target(kind, discovery.resolve(kind), key)));
    }

    @Override
    public <R extends HasMetadata> List<R> fetchAll(Kind<R> kind, String namespace, Selector selector) {
        return list(
                kind,
                namespace,
                selector,
                false,
                (json, metadata) -> Codec.decode(classes, kind, metadata.key(), json));
    }

    /** With their {@code managedFields}. */
    public List<Observed> list(Kind<?> kind, String namespace, Selector selector) {
        return list(kind, namespace, selector, true, Observed::live);
    }

    private <V> List<V> list(
            Kind<?> kind,
            String namespace,
            Selector selector,
            boolean keepManagedFields,
            BiFunction<byte[], Metadata, V> convert) {
        NamespaceChoice.requireNameOrAll(namespace);
        return requests.noting(() -> requests.list(
                kind,
                Request.get(discovery.resolve(kind).path(namespace)).with("labelSelector", selector),
                object -> (namespace.isEmpty() || namespace.equals(object.key().namespace()))
                        && selector.matches(object.labels()),
                keepManagedFields,
                convert));
    }

    @Override
    public <R extends HasMetadata> R apply(R desired) {
        return apply(desired, UnaryOperator.identity());
    }

    public <R extends HasMetadata> R apply(R desired, UnaryOperator<Write> options) {
        Target<R> target = target(desired);
        return decode(target, writer.write(options.apply(applying(target, desired))));
    }

    public Write applying(HasMetadata desired, UnaryOperator<Write> options) {
        return options.apply(applying(target(desired), desired));
    }

    /** Makes the reconciled object the owner of a child that has none, and changes nothing else in it. */
    public Written takeBack(Target<?> child, Observed state) {
        return writer.write(patching(child, state.metadata().uid(), Json.object())
                .basedOn(state)
                .adopting());
    }

    @Override
    public void applyAll(List<? extends HasMetadata> desired) {
        for (HasMetadata each : desired) {
            writer.write(applying(target(each), each));
        }
    }

    private Write applying(Target<?> target, HasMetadata desired) {
        byte[] json = classes.encode(desired);
        return new Write(Write.Verb.APPLY, target, () -> Bodies.forApply(target, json))
                .only(desired.getMetadata().getUid(), desired.getMetadata().getResourceVersion())
                .fingerprinted(json);
    }

    @Override
    public <R extends HasMetadata> R applyStatus(R object, Object status) {
        Target<R> target = target(object);
        return decode(
                target,
                applyStatus(
                        target,
                        object.getMetadata().getUid(),
                        classes.encode(status),
                        () -> statusAsRead(object, target, status),
                        false));
    }

    /**
     * The caller may have changed its copy's status in place, so the state that it read is looked for in the caches.
     */
    private <R extends HasMetadata> JsonNode statusAsRead(R object, Target<R> target, Object status) {
        return cachedAt(target, object.getMetadata().getResourceVersion())
                .map(json -> statusOf(target.kind(), json))
                .orElseGet(() -> {
                    JsonNode own = Bodies.status(classes.tree(object));
                    return own.path("conditions").equals(classes.tree(status).path("conditions"))
                            ? MissingNode.getInstance()
                            : own;
                });
    }

    /** An object's status as its class shows it. */
    public JsonNode statusOf(Kind<?> kind, byte[] json) {
        return Bodies.status(classes.tree(Codec.decodeWhatFits(classes, kind, json)));
    }

    /**
     * Applies a status.
     *
     * @param asRead the status from which this one was made; a missing node if that is not known
     * @param keepRest whether the fields that we hold, and that this status leaves out, are to stay
     */
    public Written applyStatus(
            Target<?> target, @Nullable String uid, byte[] status, Supplier<JsonNode> asRead, boolean keepRest) {
        if (!target.resource().hasStatus() && !discovery.confirm(target.kind()).hasStatus()) {
            throw new TerminalException(target.kind() + " has no status subresource");
        }
        Write write = new Write(Write.Verb.APPLY, target, () -> Bodies.forStatus(target, status))
                .on("status")
                .only(uid, null)
                .madeFrom(asRead)
                .fingerprinted(status);
        // What is sent of the conditions also depends on which of them differ from those that were read.
        if (new String(status, ISO_8859_1).contains("\"conditions\"")) {
            write = write.editing(Digests.of(asRead.get().path("conditions")), body -> {});
        }
        return writer.write(keepRest ? write.keepingRestOfStatus() : write);
    }

    @Override
    public <R extends HasMetadata> R create(R object) {
        return decode(target(object), createRaw(object));
    }

    public Written createRaw(HasMetadata object) {
        byte[] json = classes.encode(object);
        return writer.write(new Write(Write.Verb.CREATE, target(object), () -> Bodies.forCreate(json)));
    }

    @Override
    public <R extends HasMetadata> R update(R object) {
        return replace(object, "");
    }

    @Override
    public <R extends HasMetadata> R updateStatus(R object) {
        return replace(object, "status");
    }

    private <R extends HasMetadata> R replace(R object, String subresource) {
        Target<R> target = target(object);
        String version = object.getMetadata().getResourceVersion();
        if (object.getMetadata().getAdditionalProperties().containsKey(Codec.PARTIAL_MARK)) {
            throw new IllegalArgumentException(
                    target
                            + " comes from a transformed or metadata-only cache, so an update would destroy fields; fetch it first, or use patch or apply");
        }
        if (version == null) {
            throw new IllegalArgumentException(
                    target + " has no resourceVersion; update an object that was read, or use apply");
        }
        byte[] original = cachedAt(target, version).orElseGet(() -> stored(target));
        JsonNode current = Json.tree(original);
        if (!version.equals(current.at("/metadata/resourceVersion").asString(""))) {
            throw new ApiException(409, "Conflict", target + " has changed since it was read", Duration.ZERO);
        }
        JsonNode body = Trees.graft(
                current, classes.tree(Codec.decodeWhatFits(classes, target.kind(), original)), classes.tree(object));
        // With the UID, not even a kind that allows creating by an update comes back from the dead.
        return decode(
                target,
                writer.write(new Write(Write.Verb.UPDATE, target, body::deepCopy)
                        .on(subresource)
                        .only(current.at("/metadata/uid").asString(""), version)));
    }

    private byte[] stored(Target<?> target) {
        Observed live = read(target.kind(), target.key());
        if (!live.exists()) {
            throw new ApiException(404, "NotFound", target + " not found", Duration.ZERO);
        }
        return live.json();
    }

    private Optional<byte[]> cachedAt(Target<?> target, @Nullable String version) {
        return informers.cached(target.kind(), target.key()).stream()
                .filter(cached ->
                        !cached.isPartial() && cached.resourceVersion().equals(version))
                .findFirst()
                .map(Packed::json);
    }

    @Override
    public <R extends HasMetadata> R patch(R object, Object mergePatch) {
        Target<R> target = target(object);
        return decode(target, patch(target, object.getMetadata().getUid(), asObject(mergePatch)));
    }

    private ObjectNode asObject(Object patch) {
        if (classes.tree(patch) instanceof ObjectNode body) {
            return body;
        }
        throw new IllegalArgumentException("a merge patch must be an object, such as a Map");
    }

    @Override
    public <R extends HasMetadata> R strategicPatch(R object, Object patch) {
        Target<R> target = target(object);
        return decode(
                target,
                writer.write(patching(target, object.getMetadata().getUid(), asObject(patch))
                        .as(Request.STRATEGIC_PATCH)));
    }

    @Override
    public <R extends HasMetadata> R jsonPatch(R object, List<?> operations) {
        Target<R> target = target(object);
        return decode(
                target,
                writer.write(patching(target, object.getMetadata().getUid(), classes.tree(operations))
                        .as(Request.JSON_PATCH)));
    }

    private Write patching(Target<?> target, @Nullable String uid, JsonNode patch) {
        if (target.kind().name().equals("Secret")) {
            classes.observe(new SecretPatch(patch));
        }
        return new Write(Write.Verb.PATCH, target, patch::deepCopy)
                .only(uid, patch.at("/metadata/resourceVersion").asString(""));
    }

    /** A resourceVersion in the patch is a precondition. */
    public Written patch(Target<?> target, @Nullable String uid, ObjectNode mergePatch) {
        return writer.write(patching(target, uid, mergePatch));
    }

    @Override
    public boolean delete(HasMetadata object) {
        return delete(object, new DeleteOptions());
    }

    @Override
    public boolean delete(HasMetadata object, DeleteOptions options) {
        Target<?> target = target(object);
        ObjectMeta metadata = object.getMetadata();
        if (metadata.getUid() == null || metadata.getResourceVersion() == null) {
            throw new IllegalArgumentException(
                    target + " has no UID and resourceVersion; delete an object that was read");
        }
        ObjectNode body = asObject(options);
        // Some kinds, such as Job, would otherwise orphan their Pods.
        if (!body.has("propagationPolicy") && !body.has("orphanDependents")) {
            body.put("propagationPolicy", "Background");
        }
        return (body.has("dryRun") ? dryRun() : this)
                        .delete(target, metadata.getUid(), metadata.getResourceVersion(), body)
                        .code()
                != 404;
    }

    /** Fails with 409 unless the object is still in the state on which the caller has decided. */
    public Written deleteUnchanged(Kind<?> kind, Metadata state, Propagation propagation) {
        String policy =
                propagation.name().charAt(0) + propagation.name().substring(1).toLowerCase(Locale.ROOT);
        ObjectNode options = Json.object().put("propagationPolicy", policy);
        options.putObject("preconditions").put("resourceVersion", state.resourceVersion());
        return delete(target(kind, state.key()), state.uid(), state.resourceVersion(), options);
    }

    private Written delete(Target<?> target, String uid, String existedAt, ObjectNode options) {
        return writer.write(new Write(Write.Verb.DELETE, target, options::deepCopy).only(uid, existedAt));
    }

    @Override
    public void scale(HasMetadata object, int replicas) {
        patchSubresource(object, "scale", Map.of("spec", Map.of("replicas", replicas)), Object.class);
    }

    @Override
    public boolean evict(Pod pod) {
        ObjectNode eviction = Json.object().put("apiVersion", "policy/v1").put("kind", "Eviction");
        eviction.putObject("metadata").put("name", pod.getMetadata().getName());
        eviction.withObject("/deleteOptions/preconditions")
                .put("uid", pod.getMetadata().getUid());
        try {
            createSubresource(pod, "eviction", eviction, Object.class);
            return true;
        } catch (ApiException e) {
            if (Failures.isDisruptionBudget(e)) {
                // The server asks the budget before it compares the UID, so the refusal may be about a successor.
                return isGone(pod);
            }
            if (Failures.isNotFound(e) || Failures.isOtherUid(e)) {
                return true;
            }
            throw e;
        }
    }

    /** A role that may evict need not be allowed to get, and then the caches are asked. */
    private boolean isGone(Pod pod) {
        Target<Pod> target = target(pod);
        String uid = pod.getMetadata().getUid();
        try {
            return uid != null && !requests.get(target).hasUid(uid);
        } catch (ApiException e) {
            if (e.code() != 403) {
                throw e;
            }
            List<Packed<?>> cached = informers.cached(target.kind(), target.key());
            return !cached.isEmpty()
                    && cached.stream().noneMatch(each -> each.uid().equals(uid));
        }
    }

    @Override
    public <S> S fetchSubresource(HasMetadata object, String subresource, Class<S> type) {
        Target<?> target = target(object);
        Request request = Request.get(target.path() + "/" + checked(subresource));
        return answer(requests.noting(() -> requests.send(target, request, false)), type);
    }

    @Override
    public <S> S createSubresource(HasMetadata object, String subresource, Object body, Class<S> answerType) {
        return answer(
                writer.write(new Write(Write.Verb.CREATE, target(object), classes.tree(body)::deepCopy)
                        .on(checked(subresource))),
                answerType);
    }

    @Override
    public <S> S patchSubresource(HasMetadata object, String subresource, Object mergePatch, Class<S> answerType) {
        return answer(
                writer.write(patching(target(object), object.getMetadata().getUid(), asObject(mergePatch))
                        .on(checked(subresource))),
                answerType);
    }

    private static String checked(String subresource) {
        if (!subresource.matches("[a-z][a-zA-Z0-9-]*")) {
            throw new IllegalArgumentException(
                    "'" + Text.line(subresource, 100) + "' is not a subresource's name, such as scale");
        }
        return subresource;
    }

    private <S> S answer(Written result, Class<S> type) {
        try {
            return classes.decode(result.json(), type);
        } catch (JsonCodec.Mismatch e) {
            throw new DecodeException("the answer does not fit " + type.getName() + Text.of(e));
        }
    }

    public JsonCodec classes() {
        return classes;
    }

    @Override
    public LiveClient dryRun() {
        return dryRun.get();
    }

    @Override
    public VersionInfo serverVersion() {
        JsonNode version = requests.server().tree(Request.get("/version"));
        return new VersionInfo.Builder()
                .withMajor(version.path("major").asString(""))
                .withMinor(version.path("minor").asString(""))
                .withGitVersion(version.path("gitVersion").asString(""))
                .withGitCommit(version.path("gitCommit").asString(""))
                .withPlatform(version.path("platform").asString(""))
                .build();
    }

    @Override
    public Kind<GenericKubernetesResource> resolve(String resource) {
        return ResourceNames.resolve(requests.server(), resource);
    }

    public <R extends HasMetadata> Target<R> target(Kind<R> kind, Key key) {
        return target(kind, discovery.resolveForWrite(kind), key);
    }

    private <R extends HasMetadata> Target<R> target(Kind<R> kind, Resource resource, Key key) {
        ForeignAnnotations.refuse(kind.type());
        return new Target<>(
                kind,
                resource,
                new Key(
                        !resource.namespaced() ? "" : key.namespace().isEmpty() ? defaultNamespace : key.namespace(),
                        key.name()));
    }

    /** A review may come without metadata. */
    @SuppressWarnings("unchecked") // getClass() of an R.
    public <R extends HasMetadata> Target<R> target(R object) {
        if (object.getApiVersion() == null || object.getKind() == null) {
            throw new IllegalArgumentException(INCOMPLETE);
        }
        ObjectMeta metadata = object.getMetadata();
        Target<R> target = target(
                new Kind<>(object.getApiVersion(), object.getKind(), (Class<R>) object.getClass(), ""),
                metadata == null
                        ? new Key("", "")
                        : new Key(
                                requireNonNullElse(metadata.getNamespace(), ""),
                                requireNonNullElse(metadata.getName(), "")));
        if (metadata == null && target.resource().listable()) {
            throw new IllegalArgumentException(INCOMPLETE);
        }
        return target;
    }

    /** Nothing about an object's class may keep it from being deleted. */
    private <R extends HasMetadata> R decode(Target<R> target, Written result) {
        return result.metadata().deletionTime() != null
                ? Codec.decodeWhatFits(classes, target.kind(), result.json())
                : Codec.decode(classes, target.kind(), target.key(), result.json());
    }

    /** What a write would make. */
    public Written tryOut(Write write) {
        return dryRun().writer.write(write);
    }
}
