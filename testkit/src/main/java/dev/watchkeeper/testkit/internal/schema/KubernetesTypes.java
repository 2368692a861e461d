package dev.watchkeeper.testkit.internal.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.packaging.internal.Yaml;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Recognises the Kubernetes types in a schema, and has a valid value for each of their fields. */
final class KubernetesTypes {
    private static final JsonNode TYPES = load();

    /** These say nothing about a type. */
    private static final Set<String> COMMON = Set.of(
            "name",
            "value",
            "key",
            "type",
            "labels",
            "annotations",
            "metadata",
            "spec",
            "kind",
            "apiVersion",
            "status",
            "path");

    private KubernetesTypes() {}

    private static JsonNode load() {
        try {
            String text =
                    IOUtils.toString(requireNonNull(KubernetesTypes.class.getResource("kubernetes-types.yaml")), UTF_8);
            return Yaml.documents(text, "kubernetes-types.yaml").get(0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The alternatives of the type that has most of these properties, and of which they are the most; often none. */
    static List<JsonNode> recognise(String name, JsonNode properties) {
        List<JsonNode> best = List.of();
        long most = 0;
        for (String type : TYPES.propertyNames()) {
            List<JsonNode> alternatives = alternatives(TYPES.get(type));
            Set<String> fields = alternatives.stream()
                    .flatMap(each -> each.propertyNames().stream())
                    .map(KubernetesTypes::nameOf)
                    .collect(Collectors.toSet());
            List<String> shared = fields.stream().filter(properties::has).toList();
            boolean telling =
                    shared.stream().filter(field -> !COMMON.contains(field)).count() >= 2
                            || (shared.size() == fields.size() && shared.size() > 2);
            long score = 100L * shared.size() - fields.size();
            if (telling
                    && shared.size() * 4 >= properties.size() * 3
                    && shared.size() * 2 >= fields.size()
                    && (score > most
                            || (score == most && name.toLowerCase(Locale.ROOT).contains("init")))) {
                best = alternatives;
                most = score;
            }
        }
        return best;
    }

    /** Of an entry that stands for objects; none for any other. */
    static List<JsonNode> alternatives(JsonNode entry) {
        if (entry.isString() && entry.asString().startsWith("=")) {
            return alternatives(TYPES.get(entry.asString().substring(1)));
        }
        return (entry.isArray() ? entry.valueStream() : Stream.of(entry))
                .filter(JsonNode::isObject)
                .map(KubernetesTypes::whole)
                .toList();
    }

    private static JsonNode whole(JsonNode object) {
        if (!object.has("<")) {
            return object;
        }
        ObjectNode whole = ((ObjectNode) object).deepCopy().without("<");
        TYPES.get(object.get("<").asString()).get(0).forEachEntry(whole::putIfAbsent);
        return whole;
    }

    static String nameOf(String key) {
        return key.replace("!", "");
    }
}
