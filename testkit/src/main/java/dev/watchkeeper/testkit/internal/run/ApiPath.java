package dev.watchkeeper.testkit.internal.run;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.informer.internal.spec.FieldSelector;
import dev.watchkeeper.parts.internal.page.Query;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * What a request is about.
 *
 * @param prefix such as {@code /apis/apps/v1}
 */
public record ApiPath(String prefix, String namespace, String plural, String name, String subresource, Query query) {
    private static final Pattern FORM = Pattern.compile(
            "(/api/v1|/apis/[^/]+/[^/]+)(?:/namespaces/([^/]+)(?=/(?!(?:status|finalize)$)))?/([^/]+)(?:/([^/]+)(?:/(.+))?)?");

    private static final KubernetesSerialization SPECS = new KubernetesSerialization();

    /** Null for discovery and the like. */
    public static @Nullable ApiPath of(String path) {
        URI uri = URI.create(path);
        Matcher parts = FORM.matcher(uri.getPath());
        IntFunction<String> part = group -> requireNonNullElse(parts.group(group), "");
        return parts.matches()
                ? new ApiPath(
                        part.apply(1),
                        part.apply(2),
                        part.apply(3),
                        part.apply(4),
                        part.apply(5),
                        Query.of(uri.getRawQuery()))
                : null;
    }

    boolean isCustom() {
        return prefix.contains(".") && !prefix.contains(".k8s.io/");
    }

    public boolean isWatch() {
        return query.text("watch").matches("(?i)true|1");
    }

    /** Whether a request for this path can change what is stored. */
    public boolean isStoredBy(Request request) {
        return !request.method().equals("GET") && query.text("dryRun").isEmpty() && !plural.endsWith("reviews");
    }

    /** The path of the kind's objects in all namespaces. */
    String collection() {
        return prefix + "/" + plural;
    }

    public String object(Key key) {
        return prefix + (key.namespace().isEmpty() ? "" : "/namespaces/" + key.namespace()) + "/" + plural + "/"
                + key.name();
    }

    Predicate<JsonNode> selection() {
        Selector labels = Selector.parse(query.text("labelSelector"));
        var fields = new FieldSelector(query.text("fieldSelector"));
        return object -> (namespace.isEmpty() || namespace.equals(keyOf(object).namespace()))
                && labels.matches(labelsOf(object))
                && fields.matches(() -> object);
    }

    /** By a selector in a spec. */
    static boolean selects(JsonNode selector, JsonNode object) {
        return selector.isObject()
                && Selector.of(SPECS.unmarshal(Json.text(selector), LabelSelector.class))
                        .matches(labelsOf(object));
    }

    private static Map<String, String> labelsOf(JsonNode object) {
        Map<String, String> labels = new HashMap<>();
        object.at("/metadata/labels").forEachEntry((label, value) -> labels.put(label, value.asString("")));
        return labels;
    }

    public static Key keyOf(JsonNode object) {
        return new Key(
                object.at("/metadata/namespace").asString(""),
                object.at("/metadata/name").asString(""));
    }

    static String uidOf(JsonNode object) {
        return object.at("/metadata/uid").asString("");
    }

    static long versionOf(JsonNode object) {
        return Long.parseLong(object.at("/metadata/resourceVersion").asString("0"));
    }
}
