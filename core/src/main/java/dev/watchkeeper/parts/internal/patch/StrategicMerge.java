package dev.watchkeeper.parts.internal.patch;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Lays a partial object of a built-in kind over a whole one, by Kubernetes's merge keys. It differs from the server's
 * strategic merge patch where a person means something else: a new element goes last, so that the first container stays
 * the first, and one choice replaces another, as a volume's {@code secret} does its {@code emptyDir}.
 */
public final class StrategicMerge {
    /** By the end of a list's path, the field that tells its elements apart. */
    private static final Map<Pattern, String> KEYS = Map.of(
            Pattern.compile(
                    "/(containers|initContainers|ephemeralContainers|env|volumes|imagePullSecrets|resourceClaims|schedulingGates|webhooks|matchConditions)$"),
            "name",
            Pattern.compile("ontainers/ports$"),
            "containerPort",
            Pattern.compile("^/spec/ports$"),
            "port",
            Pattern.compile("/volumeMounts$"),
            "mountPath",
            Pattern.compile("/volumeDevices$"),
            "devicePath",
            Pattern.compile("/hostAliases$"),
            "ip",
            Pattern.compile("/topologySpreadConstraints$"),
            "topologyKey",
            Pattern.compile("/metadata/ownerReferences$"),
            "uid");

    /** By the end of an object's path, the fields of which it may have only one. */
    private static final Map<Pattern, Pattern> CHOICES = Map.of(
            Pattern.compile("/(volumes|env|env/valueFrom|resourceClaims)$"),
            Pattern.compile("(?!name$).*"),
            Pattern.compile("(Probe|/postStart|/preStop)$"),
            Pattern.compile("exec|httpGet|tcpSocket|grpc|sleep"),
            Pattern.compile("^/spec$"),
            Pattern.compile("minAvailable|maxUnavailable"));

    private static final String DIRECTIVE = "$patch";

    private StrategicMerge() {}

    /** Empty for a list that is replaced whole. The path is like {@code /spec/ports}, without indexes. */
    public static String keyOf(String path) {
        return at(path, KEYS).orElse("");
    }

    private static <V> Optional<V> at(String path, Map<Pattern, V> table) {
        return table.entrySet().stream()
                .filter(entry -> entry.getKey().matcher(path).find())
                .map(Map.Entry::getValue)
                .findFirst();
    }

    /**
     * Changes neither of its arguments.
     *
     * @throws IllegalArgumentException if an element lacks its key, or a directive is unknown
     */
    public static JsonNode merge(JsonNode whole, JsonNode partial) {
        return mergeAt("", whole, partial);
    }

    /** The same for a piece of an object, such as the container at {@code /containers}. */
    public static JsonNode mergeAt(String path, JsonNode whole, JsonNode partial) {
        return merge(path, whole.deepCopy(), partial);
    }

    /** The missing node for what is to go. */
    private static JsonNode merge(String path, JsonNode whole, JsonNode partial) {
        if (partial.isArray()) {
            return keyOf(path).isEmpty() ? partial.deepCopy() : mergeList(path, whole, partial);
        }
        String directive = partial.path(DIRECTIVE).asString("merge");
        if (partial.isNull() || directive.equals("delete")) {
            return MissingNode.getInstance();
        } else if (!partial.isObject()) {
            return partial;
        }
        if (!directive.matches("merge|replace")
                || partial.propertyNames().stream().anyMatch(name -> name.startsWith("$") && !name.equals(DIRECTIVE))) {
            throw new IllegalArgumentException(
                    named(path) + " has a directive other than `$patch: delete` and `$patch: replace`");
        }
        ObjectNode result = whole instanceof ObjectNode object && directive.equals("merge") ? object : Json.object();
        dropOtherChoices(path, result, partial);
        partial.forEachEntry((name, value) -> result.set(name, merge(path + "/" + name, result.path(name), value)));
        return result.without(DIRECTIVE).removeIf(JsonNode::isMissingNode);
    }

    private static void dropOtherChoices(String path, ObjectNode whole, JsonNode partial) {
        Predicate<String> isChoice =
                at(path, CHOICES).map(Pattern::asMatchPredicate).orElse(name -> false);
        if (partial.propertyNames().stream().filter(partial::hasNonNull).anyMatch(isChoice)) {
            whole.remove(whole.propertyNames().stream()
                    .filter(isChoice.and(name -> !partial.has(name)))
                    .toList());
        }
        if (path.matches("/spec/(updateS|s)trategy")
                && partial.path("type").asString("").matches("Recreate|OnDelete")) {
            whole.remove("rollingUpdate");
        }
    }

    private static JsonNode mergeList(String path, JsonNode whole, JsonNode partial) {
        String key = keyOf(path);
        JsonNode replace = Json.object().put(DIRECTIVE, "replace");
        ArrayNode result =
                whole instanceof ArrayNode list && partial.valueStream().noneMatch(replace::equals)
                        ? list
                        : Json.object().arrayNode();
        for (JsonNode element :
                partial.valueStream().filter(each -> !each.equals(replace)).toList()) {
            if (!element.hasNonNull(key)) {
                throw new IllegalArgumentException("an element of " + named(path) + " has no " + key);
            }
            int index = IntStream.range(0, result.size())
                    .filter(i -> identity(result.get(i), key).equals(identity(element, key)))
                    .findFirst()
                    .orElse(result.size());
            JsonNode old = index < result.size() ? result.remove(index) : MissingNode.getInstance();
            result.insert(index, merge(path, old, element)).removeIf(JsonNode::isMissingNode);
        }
        return result;
    }

    /** One port may be open for TCP and for UDP. */
    private static List<String> identity(JsonNode element, String key) {
        return List.of(element.path(key).asString(""), element.path("protocol").asString("TCP"));
    }

    private static String named(String path) {
        return path.isEmpty() ? "the object" : Text.line(path.substring(1).replace('/', '.'), 200);
    }
}
