package dev.watchkeeper.parts.internal.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.client.internal.state.FieldChange;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.client.internal.write.Writer;
import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.parts.internal.status.Misfit;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Answers a dry run in the server's place where the server cannot, because it lacks what the release brings first.
 *
 * @param earlier what has been planned so far
 * @param unchecked hears why the server has not checked all of an answer
 */
record StandIn(Writer server, Supplier<Stream<Effect>> earlier, Consumer<String> unchecked) {
    /** It captures a path as far as its first list. */
    private static final Pattern UNDECLARED =
            Pattern.compile(" ((?:\\.[\\w-]+)+)(?:\\[\\S*)?: field not declared in schema");

    /** {@code replaces}: the server still has an object of that name, whose deletion is planned. */
    ObjectNode create(Write write, boolean replaces) {
        try {
            return send(write);
        } catch (ApiException e) {
            String refusal = Text.of(e);
            if (replaces
                    && (e.reason().equals("AlreadyExists")
                            || refusal.contains("exceeded quota")
                            || refusal.contains("already allocated"))) {
                return underAnotherName(write);
            }
            return despite(e, write);
        }
    }

    /** Throws the refusal again, unless an earlier part of the plan removes its cause. */
    ObjectNode despite(ApiException refusal, Write write) {
        Target<?> needed = lacking(write, refusal).orElseThrow(() -> refusal);
        return asSent(write, "it needs " + needed + ", which is only planned");
    }

    private Optional<Target<?>> lacking(Write write, ApiException refusal) {
        return earlier.get()
                .filter(effect -> effect.stored() == null && effect.planned() != null)
                .<Target<?>>map(Effect::target)
                .filter(target -> isForLackOf(target, write, refusal))
                .findFirst();
    }

    private static boolean isForLackOf(Target<?> needed, Write write, ApiException refusal) {
        String namespace = needed.key().namespace();
        if (!namespace.isEmpty() && !namespace.equals(write.target().key().namespace())) {
            return false;
        }
        String kind = needed.kind().name();
        String name = needed.key().name();
        String text = Text.of(refusal).toLowerCase(Locale.ROOT);
        // For a missing role, the server says that the binding is not found.
        JsonNode role = write.body().path("roleRef");
        return (refusal.code() == 404
                        && !text.contains("namespaces \"")
                        && role.path("kind").asString("").equals(kind)
                        && role.path("name").asString("").equals(name))
                || Stream.of(" %s \"%s\" not found", " %ss \"%s\" not found", " no %s with name %s was found")
                        .anyMatch(form -> text.contains(form.formatted(kind.toLowerCase(Locale.ROOT), name)));
    }

    /** The server shows no result for a name that is taken. The other name is as long, where it can be. */
    private ObjectNode underAnotherName(Write write) {
        String name = write.target().key().name();
        String suffix = Integer.toString(Math.floorMod(name.hashCode(), 9_000_000) + 1_000_000);
        String other = name.substring(0, Math.max(1, name.length() - suffix.length())) + suffix;
        try {
            return (ObjectNode) Json.tree(
                    Json.text(send(write.renamed(other))).replace(other, name).getBytes(UTF_8));
        } catch (ApiException e) {
            if (e.code() / 100 != 4 || e.code() == 429) {
                throw e;
            }
            return asSent(write, "no second such object is allowed, so fields that have defaults seem to go");
        }
    }

    private ObjectNode asSent(Write write, String why) {
        unchecked.accept(why);
        var made = (ObjectNode) write.body();
        ObjectNode metadata = made.withObject("/metadata")
                .put("uid", UUID.randomUUID().toString())
                .put("namespace", write.target().key().namespace());
        if (write.target().key().name().isEmpty()) {
            String suffix = UUID.randomUUID().toString().substring(0, 5);
            metadata.put("name", metadata.path("generateName").asString("") + suffix);
        }
        return made;
    }

    /** A field that the cluster's CRD lacks fails an apply, and is dropped from any other write. */
    ObjectNode change(Write write, ObjectNode stored) {
        ObjectNode answer;
        try {
            answer = send(write);
        } catch (ApiException e) {
            JsonNode role = write.body().path("roleRef");
            if (!role.isMissingNode() && lacking(write, e).isPresent()) {
                // The server looks for a binding's role before it sees that the binding cannot be given another.
                if (Stream.of("kind", "name").allMatch(part -> role.path(part).equals(stored.at("/roleRef/" + part)))) {
                    return merged(stored, write);
                }
                var cause = new StatusCause("roleRef", "cannot change roleRef", "FieldValueInvalid");
                throw new ApiException(
                        422, "Invalid", write.target() + " cannot change its roleRef", Duration.ZERO, List.of(cause));
            }
            Matcher field = UNDECLARED.matcher(Text.of(e));
            if (!field.find() || !mayHaveNewFields(write) || isLeftOutInARealRun(e, write)) {
                throw e;
            }
            String pointer = field.group(1).replace('.', '/');
            JsonNode wanted = write.body().at(pointer);
            if (wanted.isMissingNode() || wanted.equals(stored.at(pointer))) {
                throw e;
            }
            answer = change(write.editing("", body -> set(body, pointer, stored.at(pointer))), stored);
            set(answer, pointer, wanted);
            needsCrdFor(field.group(1).substring(1));
            return answer;
        }
        if (write.verb() == Write.Verb.APPLY || !write.body().isObject() || !mayHaveNewFields(write)) {
            return answer;
        }
        ObjectNode pruned = answer;
        ObjectNode whole = merged(pruned, write);
        List<FieldChange> dropped = FieldChange.between(pruned, whole, Integer.MAX_VALUE).stream()
                .filter(field -> field.valueIn(pruned).isMissingNode()
                        && !field.path().startsWith("metadata")
                        && field.path().startsWith("status") == write.isStatus())
                .toList();
        dropped.forEach(field -> needsCrdFor(field.path()));
        return dropped.isEmpty() ? pruned : whole;
    }

    /** Has the server judge a state that only several writes would reach. It takes no right but {@code patch}. */
    ObjectNode reach(ObjectNode wanted, Write last, ObjectNode stored) {
        JsonNode operations = JsonPatches.diff(Trees.comparable(stored), Trees.comparable(wanted));
        return send(new Write(Write.Verb.PATCH, last.target(), operations::deepCopy)
                .as(Request.JSON_PATCH)
                .on(last.subresource()));
    }

    /** A release brings the CRD of its own classes along, whether or not its program applies that. */
    private boolean mayHaveNewFields(Write write) {
        Target<?> target = write.target();
        return (write.isStatus() && !target.kind().type().getName().startsWith("io.fabric8."))
                || earlier.get()
                        .filter(effect -> effect.target().kind().name().equals("CustomResourceDefinition"))
                        .map(Effect::planned)
                        .anyMatch(crd -> crd != null
                                && crd.at("/spec/group")
                                        .asString("")
                                        .equals(target.kind().group())
                                && crd.at("/spec/names/kind")
                                        .asString("")
                                        .equals(target.kind().name()));
    }

    /** A class that lacks the conventional fields of a status brings no CRD that has them. */
    private static boolean isLeftOutInARealRun(ApiException refusal, Write write) {
        JsonCodec classes = JsonCodec.standard();
        JsonNode held =
                classes.tree(Codec.decodeWhatFits(classes, write.target().kind(), Json.bytes(write.body())));
        return write.isStatus()
                && Misfit.in(refusal).stream()
                        .anyMatch(misfit -> misfit.isInsideConditions()
                                || !held.path("status").has(misfit.name()));
    }

    private void needsCrdFor(String path) {
        unchecked.accept("it needs a new CRD for " + path);
    }

    /** What a write makes of a state, without the server's defaults and checks. */
    static ObjectNode merged(ObjectNode state, Write write) {
        JsonNode body = write.body();
        if (write.isStatus() && body instanceof ObjectNode object) {
            object.retain("status");
        }
        try {
            return (ObjectNode)
                    (body.isArray()
                            ? JsonPatches.apply(body, state.deepCopy())
                            : JsonPatches.merged(state.deepCopy(), body));
        } catch (IllegalArgumentException e) {
            throw new ApiException(422, "Invalid", "the JSON patch does not apply to " + write.target(), Duration.ZERO);
        }
    }

    private static void set(ObjectNode object, String pointer, JsonNode value) {
        int last = pointer.lastIndexOf('/');
        ObjectNode parent = last == 0 ? object : object.withObject(pointer.substring(0, last));
        if (value.isMissingNode()) {
            parent.remove(pointer.substring(last + 1));
        } else {
            parent.set(pointer.substring(last + 1), value);
        }
    }

    private ObjectNode send(Write write) {
        return (ObjectNode) Json.tree(server.write(write).json());
    }
}
