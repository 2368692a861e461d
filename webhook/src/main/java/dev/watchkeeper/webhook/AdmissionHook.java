package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A validating or a mutating webhook for one kind. A release may move it to another version, and the replicas of both
 * releases get both sorts of review during that rollout. So it takes any version that it can convert.
 */
record AdmissionHook<T extends HasMetadata>(
        Kind<T> kind, Purpose purpose, Admitter<T> admitter, JsonCodec classes, Converter converter) implements Hook {
    private static final Logger log = LoggerFactory.getLogger(AdmissionHook.class);

    enum Purpose {
        VALIDATE,
        VALIDATE_DELETE,
        MUTATE
    }

    AdmissionHook<T> with(Converter versions) {
        return new AdmissionHook<>(kind, purpose, admitter, classes, versions);
    }

    String path() {
        return path(kind);
    }

    /** As kubebuilder names them. */
    String path(Kind<?> reviewed) {
        return "/"
                + String.join(
                                "-",
                                purpose.name().replace('_', '-'),
                                kind.group().replace('.', '-'),
                                Converter.version(reviewed.apiVersion()),
                                kind.name())
                        .toLowerCase(Locale.ROOT);
    }

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        Function<String, RawJson> request = raw.members("object", "oldObject", "dryRun", "userInfo");
        RawJson old = request.apply("oldObject");
        RawJson object = request.apply("object").isObject() ? request.apply("object") : old;
        room.reserve(object.cost() + request.apply("userInfo").cost());
        if (purpose != Purpose.VALIDATE_DELETE && old.isObject() && onlyRemovesFinalizers(old, object, room)) {
            return PROBE.answer(raw, room);
        }
        var reserved = new AtomicBoolean();
        var admission = new Admission<>(
                () -> Optional.of(old).filter(RawJson::isObject).map(stored -> {
                    room.reserve(reserved.getAndSet(true) ? 0 : stored.cost());
                    return decode(in(kind.apiVersion(), stored, room));
                }),
                request.apply("dryRun").isSameAs(new RawJson("true".getBytes(UTF_8))),
                request.apply("userInfo").tree());
        ObjectNode response;
        try {
            response = admit(object, admission, room);
        } catch (Capacity.Exceeded e) {
            throw e;
        } catch (Exception | Error e) {
            // These are bugs and not verdicts, so their stacks are wanted.
            if (e instanceof Error || e instanceof NullPointerException || e.getMessage() == null) {
                log.warn("The webhook {} failed", path(), SecretValues.current().hideIn(e));
            }
            response = refusal(403, Text.of(e));
        }
        return Json.bytes(
                admission.warnings.isEmpty()
                        ? response
                        : response.putPOJO("warnings", List.copyOf(admission.warnings)));
    }

    /** No hook may keep an object from going. {@link Configurations} says the same to the API server. */
    private static boolean onlyRemovesFinalizers(RawJson old, RawJson object, Capacity.Room room) {
        Function<RawJson, RawJson> metadata = each -> each.members("metadata").apply("metadata");
        Function<RawJson, Set<JsonNode>> finalizers = each -> {
            RawJson list = metadata.apply(each).members("finalizers").apply("finalizers");
            room.reserve(2 * list.cost());
            return list.tree().valueStream().collect(Collectors.toSet());
        };
        Set<JsonNode> before = finalizers.apply(old);
        Set<JsonNode> after = finalizers.apply(object);
        return after.size() < before.size()
                && before.containsAll(after)
                && areSame(old, object, Set.of("metadata"))
                && areSame(
                        metadata.apply(old),
                        metadata.apply(object),
                        Set.of("finalizers", "managedFields", "resourceVersion"));
    }

    private static boolean areSame(RawJson old, RawJson object, Set<String> apartFrom) {
        Map<String, RawJson> unmatched = object.allMembers();
        var same = new AtomicBoolean(true);
        old.forEach((name, value) -> same.compareAndSet(
                true,
                apartFrom.contains(name)
                        || value.isSameAs(requireNonNullElse(unmatched.remove(name), RawJson.MISSING))));
        return same.get() && apartFrom.containsAll(unmatched.keySet());
    }

    private RawJson in(String apiVersion, RawJson object, Capacity.Room room) {
        Function<String, RawJson> top = object.members("apiVersion", "kind");
        if (converter.targets(top.apply("kind").text(), top.apply("apiVersion").text()).stream()
                .noneMatch(other -> other.apiVersion().equals(apiVersion))) {
            return object;
        }
        room.reserve(Converter.TREES * (object.cost() + object.length()));
        return new RawJson(Json.bytes(converter
                .convert((ObjectNode) object.tree(), apiVersion, room::reserve)
                .object()));
    }

    private T decode(RawJson object) {
        Function<String, RawJson> top = object.members("apiVersion", "kind", "metadata");
        if (!top.apply("apiVersion").text().equals(kind.apiVersion())
                || !top.apply("kind").text().equals(kind.name())) {
            throw new IllegalArgumentException(path() + " is for " + kind + " alone; check the webhook's rules");
        }
        Function<String, RawJson> metadata = top.apply("metadata").members("namespace", "name");
        return Codec.decode(
                classes,
                kind,
                new Key(
                        metadata.apply("namespace").text(),
                        metadata.apply("name").text()),
                object.bytes());
    }

    private ObjectNode admit(RawJson original, Admission<T> admission, Capacity.Room room) throws Exception {
        T object = decode(in(kind.apiVersion(), original, room));
        if (purpose != Purpose.MUTATE) {
            admitter.admit(object, admission);
            return Json.object().put("allowed", true);
        }
        room.reserve(5L * original.length());
        String reviewed = original.members("apiVersion").apply("apiVersion").text();
        RawJson seen = in(reviewed, new RawJson(classes.encode(object)), room);
        admitter.admit(object, admission);
        List<JsonNode> parts =
                changedParts(List.of(original, seen, in(reviewed, new RawJson(classes.encode(object)), room)), room);
        return allowing(parts.get(0), Trees.graft(parts.get(0), parts.get(1), parts.get(2)));
    }

    static ObjectNode allowing(JsonNode original, JsonNode mutated) {
        ObjectNode response = Json.object().put("allowed", true);
        return mutated.equals(original)
                ? response
                : response.put("patchType", "JSONPatch")
                        .put(
                                "patch",
                                Base64.getEncoder().encodeToString(Json.bytes(JsonPatches.diff(original, mutated))));
    }

    /** The server's, the class's and the edited state as trees, without the members that the edit has left alone. */
    private static List<JsonNode> changedParts(List<RawJson> states, Capacity.Room room) {
        if (!states.stream().allMatch(RawJson::isObject)) {
            room.reserve(states.stream()
                    .mapToLong(state -> state.cost() + 2L * state.length())
                    .sum());
            return states.stream().map(RawJson::tree).toList();
        }
        List<Map<String, RawJson>> members =
                states.stream().map(RawJson::allMembers).toList();
        List<ObjectNode> parts = List.of(Json.object(), Json.object(), Json.object());
        Stream.concat(members.get(1).keySet().stream(), members.get(2).keySet().stream())
                .distinct()
                .forEach(name -> {
                    List<RawJson> values = members.stream()
                            .map(each -> each.getOrDefault(name, RawJson.MISSING))
                            .toList();
                    if (!values.get(1).isSameAs(values.get(2))) {
                        List<JsonNode> inner = changedParts(values, room);
                        IntStream.range(0, parts.size())
                                .filter(i -> !inner.get(i).isMissingNode())
                                .forEach(i -> parts.get(i).set(name, inner.get(i)));
                    }
                });
        return List.copyOf(parts);
    }
}
