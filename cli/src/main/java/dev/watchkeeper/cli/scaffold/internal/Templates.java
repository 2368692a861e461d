package dev.watchkeeper.cli.scaffold.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The Widget example, which the build compiles and tests, and the files that its variants add. */
final class Templates {
    static final String MAIN = "src/main/java/com/example/widget/";
    static final String TEST = "src/test/java/com/example/widget/";
    static final String MARK = "`watchkeeper add` writes above this line.";

    /** What each further kind gets too. */
    static final List<String> OF_A_KIND =
            List.of(MAIN + "Widget.java", MAIN + "WidgetReconciler.java", TEST + "WidgetReconcilerTest.java");

    private static final Pattern BLOCK = Pattern.compile("(?ms)^#(if|unless) (\\w+)\\n(.*?)^#end\\n");

    private Templates() {}

    static String read(String name) {
        try (InputStream in = requireNonNull(Templates.class.getResourceAsStream("template/" + name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Keeps the lines between {@code #if NAME} and {@code #end} for that variant, and those of {@code #unless} for the
     * others.
     */
    static String read(String name, String variant) {
        return BLOCK.matcher(read(name))
                .replaceAll(
                        block -> block.group(1).equals("if") == block.group(2).equals(variant)
                                ? Matcher.quoteReplacement(block.group(3))
                                : "");
    }

    /** Replaces each key by its value, in one pass. */
    static String fill(String template, Map<String, String> values) {
        return Pattern.compile(values.keySet().stream().map(Pattern::quote).collect(Collectors.joining("|")))
                .matcher(template)
                .replaceAll(found -> Matcher.quoteReplacement(requireNonNull(values.get(found.group()))));
    }

    /** Every source that a project may come to hold. */
    static List<String> sources() {
        return Stream.concat(
                        OF_A_KIND.stream(),
                        Stream.of(
                                MAIN + "Manifests.java",
                                MAIN + "WidgetOperator.java",
                                "spring/WidgetOperator.java",
                                "quarkus/WidgetOperator.java",
                                "add/OperatorWebhooks.java",
                                "add/WebhookCluster.java",
                                "add/Webhook.java",
                                "add/WebhookTest.java",
                                "add/Conversion.java"))
                .map(Templates::read)
                .toList();
    }

    /** A resource without a namespace publishes into the operator's own. */
    static String clusterScoped(String text) {
        return text.replace(" implements Namespaced", "")
                .replace("import io.fabric8.kubernetes.api.model.Namespaced;\n", "")
                .replace("scope: Namespaced", "scope: Cluster")
                .replace("message in a ConfigMap.", "message in a ConfigMap, in the operator's own namespace.");
    }
}
