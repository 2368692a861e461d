package dev.watchkeeper.packaging.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.YamlLimits;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.StreamDataWriter;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.schema.CoreSchema;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Manifests as text. */
public final class Yaml {
    /** The first line of a manifest that each build writes anew. */
    public static final String DERIVED = "# Written by the build. Change the Java code instead.\n";

    public static final int MOST_BYTES = 16 << 20;
    private static final YamlLimits LIMITS = new YamlLimits(1_000_000, MOST_BYTES);

    /** What every version of YAML reads as the same string without quotes. */
    private static final Pattern PLAIN =
            Pattern.compile("(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z/][\\w./-]*");

    private Yaml() {}

    public static List<ObjectNode> read(Path file) throws IOException {
        return read(text(file), file.toString());
    }

    /** Without a byte order mark, and with the line ends that YAML reads. */
    public static String text(Path file) throws IOException {
        return Files.readString(file).replaceFirst("^\uFEFF", "").replace("\r\n", "\n");
    }

    /** The objects in some documents, and in their lists. */
    public static List<ObjectNode> read(String text, String name) {
        return documents(text, name).stream()
                .flatMap(document ->
                        document.has("items") ? document.get("items").valueStream() : Stream.of(document))
                .filter(JsonNode::isObject)
                .map(ObjectNode.class::cast)
                .toList();
    }

    /** Those that are maps or lists. */
    public static List<JsonNode> documents(String text, String name) {
        List<JsonNode> documents = new ArrayList<>();
        try {
            LIMITS.check(text.getBytes(UTF_8), name);
            for (Object document : new Load(YamlLimits.settings()
                            .setSchema(new CoreSchema())
                            .setTagConstructors(Map.of(Tag.INT, Yaml::integer))
                            .setUseMarks(false)
                            .setAllowDuplicateKeys(true)
                            .build())
                    .loadAllFromString(text)) {
                if (document instanceof Map<?, ?> || document instanceof List<?>) {
                    documents.add(Json.treeOf(document));
                }
            }
        } catch (YamlEngineException e) {
            throw new IllegalArgumentException(name + " is not YAML"
                    + (e instanceof MarkedYamlEngineException marked
                            ? marked.getProblemMark()
                                            .map(mark -> " at line " + (mark.getLine() + 1))
                                            .orElse("") + ": " + marked.getProblem()
                            : ""));
        }
        return documents;
    }

    /** As kubectl reads it: with a leading zero, such as a file's mode has, it is octal. */
    private static Object integer(Node node) {
        String text = ((ScalarNode) node).getValue();
        return new BigInteger(
                text.replaceFirst("^0[ox]", ""), text.matches("0o?[0-7]+") ? 8 : text.startsWith("0x") ? 16 : 10);
    }

    public static String write(List<? extends JsonNode> documents) {
        var text = new Output();
        for (JsonNode document : documents) {
            text.write(text.getBuffer().isEmpty() ? "" : "---\n");
            new Dump(DumpSettings.builder().setSplitLines(false).build()).dumpNode(node(document), text);
        }
        return text.toString();
    }

    private static final class Output extends StringWriter implements StreamDataWriter {}

    private static Node node(JsonNode value) {
        if (value.isObject()) {
            return new MappingNode(
                    Tag.MAP,
                    value.propertyStream()
                            .map(member -> new NodeTuple(text(member.getKey()), node(member.getValue())))
                            .toList(),
                    FlowStyle.BLOCK);
        }
        if (value.isArray()) {
            boolean words = value.size() < 9 && value.valueStream().allMatch(JsonNode::isString);
            return new SequenceNode(
                    Tag.SEQ, value.valueStream().map(Yaml::node).toList(), words ? FlowStyle.FLOW : FlowStyle.BLOCK);
        }
        return value.isString()
                ? text(value.asString())
                : new ScalarNode(
                        value.isNull()
                                ? Tag.NULL
                                : value.isBoolean() ? Tag.BOOL : value.isIntegralNumber() ? Tag.INT : Tag.FLOAT,
                        Json.text(value),
                        ScalarStyle.PLAIN);
    }

    public static boolean isPlain(String text) {
        return PLAIN.matcher(text).matches();
    }

    private static Node text(String text) {
        return new ScalarNode(Tag.STR, text, isPlain(text) ? ScalarStyle.PLAIN : ScalarStyle.DOUBLE_QUOTED);
    }
}
