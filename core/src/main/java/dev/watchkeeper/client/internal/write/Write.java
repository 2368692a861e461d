package dev.watchkeeper.client.internal.write;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.state.Digests;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.transport.internal.http.Request;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One write on its way to the server. A writer passes on a changed copy. For one thread. */
public final class Write {
    public enum Verb {
        CREATE,
        UPDATE,
        PATCH,
        APPLY,
        DELETE
    }

    /** A tree that one writer has only looked at goes on to the next, so that a body is usually parsed once. */
    private static final class Body {
        private final Supplier<JsonNode> maker;
        private @Nullable JsonNode atHand;
        private @Nullable String digest;

        Body(Supplier<JsonNode> maker) {
            this.maker = maker;
        }

        JsonNode peek() {
            atHand = take();
            return atHand;
        }

        JsonNode take() {
            JsonNode tree = atHand;
            atHand = null;
            return tree != null ? tree : maker.get();
        }
    }

    private final Verb verb;
    private Target<?> target;
    private Body body;
    private String subresource = "";
    private String contentType;
    private String uid = "";
    private String version = "";
    private String fingerprint = "";
    private @Nullable Observed observed;
    private @Nullable Supplier<JsonNode> statusAsRead;
    private boolean keepsRestOfStatus;
    private boolean adopts;
    private boolean claims;
    private List<String> handedOver = List.of();
    private Runnable guard = () -> {};

    /** {@code body} makes a new tree each time. Most applies are skipped, and then it is never called. */
    public Write(Verb verb, Target<?> target, Supplier<JsonNode> body) {
        this(verb, target, new Body(body));
    }

    private Write(Verb verb, Target<?> target, Body body) {
        this.verb = verb;
        this.target = target;
        this.body = body;
        contentType =
                verb == Verb.APPLY ? Request.APPLY_PATCH : verb == Verb.PATCH ? Request.MERGE_PATCH : Request.JSON;
    }

    private Write with(Consumer<Write> change) {
        var copy = new Write(verb, target, body);
        copy.subresource = subresource;
        copy.contentType = contentType;
        copy.uid = uid;
        copy.version = version;
        copy.fingerprint = fingerprint;
        copy.observed = observed;
        copy.statusAsRead = statusAsRead;
        copy.keepsRestOfStatus = keepsRestOfStatus;
        copy.adopts = adopts;
        copy.claims = claims;
        copy.handedOver = handedOver;
        copy.guard = guard;
        change.accept(copy);
        return copy;
    }

    public Verb verb() {
        return verb;
    }

    public Target<?> target() {
        return target;
    }

    /** The same write for an object of another name. */
    public Write renamed(String name) {
        var other = new Target<>(
                target.kind(), target.resource(), new Key(target.key().namespace(), name));
        return editing("", body -> body.withObject("/metadata").put("name", name))
                .with(copy -> copy.target = other);
    }

    /** The caller's own, to change or to keep. */
    public JsonNode body() {
        return body.take();
    }

    /** The body, only to be read, and only until the write is passed on. */
    JsonNode peek() {
        return body.peek();
    }

    /** Equal for equal bodies, whatever the order of their members. */
    public String digest() {
        if (body.digest == null) {
            body.digest = Digests.of(peek());
        }
        return body.digest;
    }

    public Map<String, String> labels() {
        Map<String, String> labels = new HashMap<>();
        peek().at("/metadata/labels").forEachEntry((name, value) -> labels.put(name, value.asString("")));
        return labels;
    }

    /** Changes the body. {@code mark} tells this change from others in the {@link #fingerprint()}. */
    public Write editing(String mark, Consumer<ObjectNode> edit) {
        Body before = body;
        return with(copy -> {
            copy.fingerprint = fingerprint + mark;
            copy.body = new Body(() -> {
                var tree = (ObjectNode) before.take();
                edit.accept(tree);
                return tree;
            });
        });
    }

    /** Empty for the object itself. */
    public String subresource() {
        return subresource;
    }

    public Write on(String name) {
        return with(copy -> copy.subresource = name);
    }

    public boolean isStatus() {
        return subresource.equals("status");
    }

    /** Whether the answer is the object, as opposed to a scale, a token or the like. */
    public boolean yieldsObject() {
        return target.resource().listable() && (subresource.isEmpty() || isStatus());
    }

    /** Whether it names some elements of a list, and leaves the others. */
    public boolean mergesLists() {
        return verb == Verb.APPLY || contentType.equals(Request.STRATEGIC_PATCH);
    }

    String contentType() {
        return contentType;
    }

    public Write as(String type) {
        return with(copy -> copy.contentType = type);
    }

    /** Whether a status apply names only what changes, so that the other fields that we hold stay. */
    boolean keepsRestOfStatus() {
        return keepsRestOfStatus;
    }

    public Write keepingRestOfStatus() {
        return editing("+rest", body -> {}).with(copy -> copy.keepsRestOfStatus = true);
    }

    /** Whether it may take an object that nothing controls, whoever made it. */
    boolean adopts() {
        return adopts;
    }

    public Write adopting() {
        return with(copy -> copy.adopts = true);
    }

    /** Whether it names the reconciled object as the owner. */
    boolean claims() {
        return claims;
    }

    Write claiming() {
        return with(copy -> copy.claims = true);
    }

    /** JSON pointers to the fields that someone else is to decide. */
    List<String> handedOver() {
        return handedOver;
    }

    public Write handingOver(String pointer) {
        return editing(pointer, body -> {})
                .with(copy -> copy.handedOver =
                        Stream.concat(handedOver.stream(), Stream.of(pointer)).toList());
    }

    /** The only object that this may land on; empty if any at the key will do. */
    public String uid() {
        return uid;
    }

    /**
     * A resourceVersion that the caller gave: for a delete one at which the object existed, otherwise a precondition.
     */
    String version() {
        return version;
    }

    public Write only(@Nullable String objectUid, @Nullable String objectVersion) {
        return with(copy -> {
            copy.uid = requireNonNullElse(objectUid, "");
            copy.version = requireNonNullElse(objectVersion, "");
        });
    }

    /** Equal for applies with equal bodies, and quicker to get than a body. */
    public String fingerprint() {
        return fingerprint;
    }

    public Write fingerprinted(byte[] given) {
        return with(copy -> copy.fingerprint = Digests.of(given));
    }

    /** The state on which an apply was decided, and to which the server will hold it; null if that is unknown. */
    @Nullable
    public Observed observed() {
        return observed;
    }

    public Write basedOn(@Nullable Observed state) {
        return with(copy -> copy.observed = state);
    }

    /** The status from which the caller made the one that it applies. */
    @Nullable
    Supplier<JsonNode> statusAsRead() {
        return statusAsRead;
    }

    public Write madeFrom(Supplier<JsonNode> status) {
        return with(copy -> copy.statusAsRead = status);
    }

    Runnable guard() {
        return guard;
    }

    Write guardedBy(Runnable check) {
        return with(copy -> copy.guard = check);
    }
}
