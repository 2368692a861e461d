package dev.watchkeeper.runtime.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import tools.jackson.core.io.JsonStringEncoder;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** Changes values inside a text that is YAML or JSON, and leaves its layout and its comments as they are. */
final class EmbeddedYaml {
    private static final YamlLimits LIMITS = new YamlLimits(200_000, 4 << 20);

    /** What each value is to be. */
    private final Map<ScalarNode, String> values = new TreeMap<>(Comparator.comparingInt(EmbeddedYaml::start));

    private EmbeddedYaml() {}

    /**
     * Edits each document.
     *
     * @param budget is lowered by the text's size with its aliases expanded, which it must cover
     * @param edit changes the scalars of a document in place; each of them is a string
     * @param between changes each piece of text between two values, with its keys and comments
     * @return empty unless every document is a map or a list, with keys that are unique
     */
    static Optional<String> edit(
            String text, AtomicLong budget, Consumer<JsonNode> edit, UnaryOperator<String> between) {
        // The parser takes no tab as indentation, which JSON may have. Every position stays the same.
        String parsed = text.replace('\t', ' ').replace('\uFEFF', '\n');
        var yaml = new EmbeddedYaml();
        try {
            if (budget.addAndGet(-LIMITS.check(parsed.getBytes(UTF_8), "a text")) < 0) {
                return Optional.empty();
            }
            List<Node> documents = new ArrayList<>();
            new Compose(YamlLimits.settings().build())
                    .composeAllFromString(parsed)
                    .forEach(documents::add);
            documents.removeIf(document ->
                    document instanceof ScalarNode empty && empty.getValue().isEmpty());
            if (documents.isEmpty() || documents.stream().anyMatch(ScalarNode.class::isInstance)) {
                return Optional.empty();
            }
            for (Node document : documents) {
                JsonNode tree = tree(document);
                edit.accept(tree);
                yaml.compare(document, tree);
            }
        } catch (YamlEngineException | IllegalArgumentException | IndexOutOfBoundsException notYaml) {
            // The last is how the parser of fabric8 7.4 fails on an emoji at the end of its buffer.
            return Optional.empty();
        }
        return Optional.of(yaml.patch(text, between));
    }

    private static JsonNode tree(Node node) {
        if (node instanceof MappingNode mapping) {
            ObjectNode object = JsonNodeFactory.instance.objectNode();
            for (NodeTuple member : mapping.getValue()) {
                if (!(member.getKeyNode() instanceof ScalarNode key) || object.has(key.getValue())) {
                    throw new IllegalArgumentException("a key is repeated, or is a template's");
                }
                object.set(key.getValue(), tree(member.getValueNode()));
            }
            return object;
        }
        if (node instanceof SequenceNode sequence) {
            ArrayNode list = JsonNodeFactory.instance.arrayNode();
            sequence.getValue().forEach(item -> list.add(tree(item)));
            return list;
        }
        return StringNode.valueOf(((ScalarNode) node).getValue());
    }

    /** An alias is its anchor's node, so a value that is changed through an alias is changed where it is written. */
    private void compare(Node node, JsonNode edited) {
        if (node instanceof MappingNode mapping) {
            mapping.getValue()
                    .forEach(member ->
                            compare(member.getValueNode(), edited.path(((ScalarNode) member.getKeyNode()).getValue())));
        } else if (node instanceof SequenceNode sequence) {
            for (int i = 0; i < sequence.getValue().size(); i++) {
                compare(sequence.getValue().get(i), edited.path(i));
            }
        } else if (node instanceof ScalarNode scalar && !scalar.getValue().isEmpty()) {
            values.merge(
                    scalar,
                    edited.asString(""),
                    (one, other) ->
                            other.startsWith(Passwords.REDACTED) || one.equals(scalar.getValue()) ? other : one);
        }
    }

    private static int start(ScalarNode scalar) {
        return scalar.getStartMark().orElseThrow().getIndex();
    }

    private static String quoted(String value) {
        var text = new StringBuilder("\"");
        JsonStringEncoder.getInstance().quoteAsString(value, text);
        return text.append('"').toString();
    }

    private String patch(String text, UnaryOperator<String> between) {
        int[] points = text.codePoints().toArray();
        var result = new StringBuilder();
        int from = 0;
        for (Map.Entry<ScalarNode, String> each : values.entrySet()) {
            ScalarNode scalar = each.getKey();
            int end = scalar.getEndMark().orElseThrow().getIndex();
            // A block takes in the line ends that follow it.
            while (points[end - 1] <= ' ' && end > start(scalar)) {
                end--;
            }
            result.append(between.apply(new String(points, from, start(scalar) - from)))
                    .append(
                            each.getValue().equals(scalar.getValue())
                                    ? new String(points, start(scalar), end - start(scalar))
                                    : scalar.getAnchor()
                                                    .map(anchor -> "&" + anchor.getValue() + " ")
                                                    .orElse("")
                                            + quoted(each.getValue()));
            from = end;
        }
        return result.append(between.apply(new String(points, from, points.length - from)))
                .toString();
    }
}
