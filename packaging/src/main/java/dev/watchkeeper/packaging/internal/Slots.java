package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The places in manifests that a chart's values fill. A tree holds a placeholder for each until it is text. Each value
 * may be absent, as from the {@code values.yaml} of an older chart.
 */
final class Slots {
    static final String NAMESPACE = "HELM_NAMESPACE";
    private static final Pattern PLACEHOLDER = Pattern.compile("(?m)^( *(?:- )?)(\\S+): HELM_SLOT_(\\d+)$");

    private final List<String> expressions = new ArrayList<>();

    /** A value such as {@code metrics.enabled}. */
    static String value(String path) {
        return Arrays.stream(path.split("\\."))
                .reduce(
                        ".Values",
                        (parent, name) -> (parent.equals(".Values") ? parent : "(" + parent + ")") + "." + name);
    }

    /** The field gets what the expression gives. It is left out if that is empty. */
    void fill(ObjectNode parent, String field, String expression) {
        expressions.add(expression);
        // Last, since the first field of a list's element shares its line with the dash.
        parent.without(field).put(field, "HELM_SLOT_" + (expressions.size() - 1));
    }

    /** The value takes the place of what the manifest has. */
    void replace(ObjectNode parent, String field, String path) {
        fill(parent, field, value(path) + (parent.has(field) ? " | default " + literal(parent.get(field)) : ""));
    }

    /** The lists follow the manifest's. */
    void append(ObjectNode parent, String field, String... lists) {
        fill(parent, field, combined("concat", "list", parent.path(field), Arrays.stream(lists)));
    }

    /** The values add keys to a map, and change none that the manifest has. */
    void merge(ObjectNode parent, String field, String... paths) {
        fill(
                parent,
                field,
                combined(
                        "merge (dict)",
                        "dict",
                        parent.path(field),
                        Arrays.stream(paths).map(Slots::value)));
    }

    private static String combined(String function, String empty, JsonNode own, Stream<String> more) {
        return function
                + (own.isEmpty() ? "" : " " + literal(own))
                + more.map(each -> " (" + each + " | default " + empty + ")").collect(Collectors.joining());
    }

    private static String literal(JsonNode value) {
        String json = Json.text(value);
        return !value.isContainer()
                ? json
                : "(" + (value.isArray() ? "fromJsonArray `" : "fromJson `") + json.replace("`", "\\u0060") + "`)";
    }

    String render(List<ObjectNode> objects) {
        String text = Yaml.write(objects)
                .replace("{{", "{{ \"{{\" }}")
                .replace(NAMESPACE, "{{ .Release.Namespace | quote }}");
        return PLACEHOLDER.matcher(text).replaceAll(slot -> {
            String indent = slot.group(1);
            return Matcher.quoteReplacement(
                    indent + "{{- with " + expressions.get(Integer.parseInt(slot.group(3))) + " }}\n"
                            + indent + slot.group(2) + ": {{- toYaml . | nindent " + (indent.length() + 2) + " }}\n"
                            + indent + "{{- end }}");
        });
    }
}
