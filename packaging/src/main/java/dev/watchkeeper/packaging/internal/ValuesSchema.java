package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A chart's {@code values.schema.json}. It refuses a mistyped value, and allows those of the user's own templates. */
final class ValuesSchema {
    private static final Pattern VALUE = Pattern.compile("\\.Values((?:\\)?\\.\\w+)+)");

    private ValuesSchema() {}

    /** The values that a chart's own files name, such as {@code metrics.port}. */
    static Stream<String> usedIn(Path chart, Collection<String> templates) throws IOException {
        List<String> paths = new ArrayList<>();
        templates.forEach(text -> VALUE.matcher(text)
                .results()
                .forEach(found -> paths.add(found.group(1).replace(")", "").substring(1))));
        for (ObjectNode values : read(chart.resolve("values.yaml"))) {
            collect("", values, paths);
        }
        for (ObjectNode description : read(chart.resolve("Chart.yaml"))) {
            description
                    .path("dependencies")
                    .forEach(each -> paths.add(
                            each.path("alias").asString(each.path("name").asString(""))));
        }
        return paths.stream().sorted();
    }

    private static List<ObjectNode> read(Path file) throws IOException {
        return Files.exists(file) ? Yaml.read(file) : List.of();
    }

    private static void collect(String prefix, JsonNode values, List<String> paths) {
        values.forEachEntry((name, inner) -> {
            paths.add(prefix + name);
            collect(prefix + name + ".", inner, paths);
        });
    }

    /** A top-level value to a line. */
    static String with(Stream<String> usersValues) {
        JsonNode schema = Yaml.read(Chart.resource("values-schema.yaml"), "the values' schema")
                .get(0);
        usersValues.forEach(path -> {
            JsonNode at = schema;
            for (String name : path.split("\\.", -1)) {
                at = at.get("properties") instanceof ObjectNode known ? known.withObjectProperty(name) : at;
            }
        });
        return schema.get("properties")
                .propertyStream()
                .map(value -> "    " + Json.text(Json.treeOf(value.getKey())) + ": " + Json.text(value.getValue()))
                .collect(Collectors.joining(
                        ",\n",
                        "{\n  \"type\": \"object\",\n  \"additionalProperties\": false,\n  \"properties\": {\n",
                        "\n  }\n}\n"));
    }
}
