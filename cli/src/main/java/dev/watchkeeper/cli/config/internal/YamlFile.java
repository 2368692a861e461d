package dev.watchkeeper.cli.config.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cli.io.internal.TextFiles;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.YamlLimits;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.StreamSupport;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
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
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** A place in a YAML file, which may be absent. Every error names the file and the line. */
record YamlFile(Path file, @Nullable Node node) {
    private static final int MAX_BYTES = 1 << 20;
    private static final YamlLimits LIMITS = new YamlLimits(50_000, 4 << 20);

    static YamlFile read(Path file) throws IOException {
        List<YamlFile> documents = documents(file);
        if (documents.size() > 1) {
            throw new IOException(file + " has " + documents.size() + " documents, and may have only one");
        }
        return documents.isEmpty() ? new YamlFile(file, null) : documents.get(0);
    }

    /** Those that are not empty. */
    static List<YamlFile> documents(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IOException(file + " is a directory");
        }
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw new IOException(file + " is larger than the limit of 1 MiB");
            }
            String text = TextFiles.decode(bytes);
            LIMITS.check(text.getBytes(UTF_8), file.toString());
            return StreamSupport.stream(
                            new Compose(YamlLimits.settings()
                                            .setSchema(new CoreSchema())
                                            .build())
                                    .composeAllFromString(text)
                                    .spliterator(),
                            false)
                    .map(document -> new YamlFile(file, document))
                    .filter(document -> !document.isAbsent())
                    .toList();
        } catch (MarkedYamlEngineException e) {
            // Its full message quotes the line, which may hold a password.
            throw new IOException(file + ":"
                    + e.getProblemMark().map(mark -> mark.getLine() + 1).orElse(1) + ": " + e.getProblem());
        } catch (YamlEngineException e) {
            throw new IOException(file + "  is not YAML");
        }
    }

    boolean isAbsent() {
        return node == null || node.getTag().equals(Tag.NULL);
    }

    boolean isMapping() {
        return node instanceof MappingNode;
    }

    boolean isText() {
        return node instanceof ScalarNode;
    }

    /** Looks up the members of a mapping with these keys, which may be written in any letter case, and with - or _. */
    Function<String, YamlFile> members(String... keys) {
        Map<String, YamlFile> found = new HashMap<>();
        for (NodeTuple member : tuples()) {
            var key = new YamlFile(file, member.getKeyNode());
            String typed = plain(key.text(""));
            String nearest = Arrays.stream(keys)
                    .min(Comparator.comparingInt(candidate -> distance(typed, plain(candidate))))
                    .orElseThrow();
            if (!plain(nearest).equals(typed)) {
                throw key.error("unknown key '" + Text.line(key.text(""), 100) + "'; the nearest is '" + nearest + "'");
            }
            if (found.put(nearest, new YamlFile(file, member.getValueNode())) != null) {
                throw key.error("'" + nearest + "' is given twice");
            }
        }
        return key -> found.getOrDefault(key, new YamlFile(file, null));
    }

    /** One member of a mapping that may have any others. */
    YamlFile member(String key) {
        return new YamlFile(
                file,
                tuples().stream()
                        .filter(each ->
                                new YamlFile(file, each.getKeyNode()).text("").equals(key))
                        .findFirst()
                        .map(NodeTuple::getValueNode)
                        .orElse(null));
    }

    /** A mapping whose keys are the user's. */
    Map<String, String> map(BinaryOperator<String> value) {
        Map<String, String> map = new LinkedHashMap<>();
        for (NodeTuple member : tuples()) {
            String key = new YamlFile(file, member.getKeyNode()).text("");
            map.put(key, new YamlFile(file, member.getValueNode()).as(text -> value.apply(key, text), ""));
        }
        return map;
    }

    boolean flag() {
        return as(
                text -> switch (text.toLowerCase(Locale.ROOT)) {
                    case "true", "yes", "on" -> true;
                    case "false", "no", "off" -> false;
                    default -> throw new IllegalArgumentException("expected true or false");
                },
                false);
    }

    /** The missing node if it is absent. */
    JsonNode json() {
        return isAbsent() ? MissingNode.getInstance() : json(0, new AtomicInteger());
    }

    private JsonNode json(int depth, AtomicInteger values) {
        if (depth > 32 || values.incrementAndGet() > 10_000) {
            throw error("a template has at most 32 levels and 10,000 values");
        }
        if (node instanceof MappingNode) {
            ObjectNode object = Json.object();
            tuples().forEach(member -> object.set(
                    new YamlFile(file, member.getKeyNode()).text(""),
                    new YamlFile(file, member.getValueNode()).json(depth + 1, values)));
            return object;
        }
        if (node instanceof ScalarNode scalar) {
            boolean literal = !scalar.getTag().equals(Tag.STR)
                    && scalar.getValue().matches("true|false|null|-?(0|[1-9]\\d{0,17})(\\.\\d+)?");
            return literal ? Json.tree(scalar.getValue().getBytes(UTF_8)) : StringNode.valueOf(scalar.getValue());
        }
        return JsonNodeFactory.instance
                .arrayNode()
                .addAll(items().stream()
                        .map(item -> item.json(depth + 1, values))
                        .toList());
    }

    private List<NodeTuple> tuples() {
        if (node instanceof MappingNode mapping) {
            return mapping.getValue();
        }
        if (isAbsent()) {
            return List.of();
        }
        throw error("expected keys and values");
    }

    /** A single value counts as a list of one. */
    List<YamlFile> items() {
        return node instanceof SequenceNode sequence
                ? sequence.getValue().stream()
                        .map(item -> new YamlFile(file, item))
                        .filter(item -> !item.isAbsent())
                        .toList()
                : isAbsent() ? List.of() : List.of(this);
    }

    <V> List<V> list(Function<String, V> parser) {
        return items().stream()
                .map(item -> item.checking(() -> parser.apply(item.text(""))))
                .toList();
    }

    String text(String otherwise) {
        if (isAbsent()) {
            return otherwise;
        }
        if (node instanceof ScalarNode scalar) {
            return scalar.getValue().strip();
        }
        throw error("expected a single value");
    }

    <V> V as(Function<String, V> parser, V otherwise) {
        String text = text("");
        return isAbsent() ? otherwise : checking(() -> parser.apply(text));
    }

    <V> V checking(Supplier<V> value) {
        try {
            return value.get();
        } catch (IllegalArgumentException e) {
            throw error(Text.of(e));
        }
    }

    private IllegalStateException error(String message) {
        return new IllegalStateException(file + ":"
                + (node == null
                        ? 1
                        : node.getStartMark().map(mark -> mark.getLine() + 1).orElse(1)) + ": " + message);
    }

    private static String plain(String key) {
        return key.toLowerCase(Locale.ROOT).replaceAll("[-_]", "");
    }

    private static int distance(String a, String b) {
        return LevenshteinDistance.getDefaultInstance().apply(Text.shorten(a, 100), b);
    }
}
