package dev.watchkeeper.testkit.internal.run;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.informer.internal.spec.FieldSelector;
import dev.watchkeeper.parts.internal.page.Query;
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
record ApiPath(String prefix, String namespace, String plural, String name, String subresource, Query query) {
    private static final Pattern FORM = Pattern.compile(
            "(/api/v1|/apis/[^/]+/[^/]+)(?:/namespaces/([^/]+)(?=/(?!(?:status|finalize)$)))?/([^/]+)(?:/([^/]+)(?:/(.+))?)?");

    /** Null for discovery and the like. */
    static @Nullable ApiPath of(String path) {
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

    /** The path of the kind's objects in all namespaces. */
    String collection() {
        return prefix + "/" + plural;
    }

    String object(Key key) {
        return prefix + (key.namespace().isEmpty() ? "" : "/namespaces/" + key.namespace()) + "/" + plural + "/"
                + key.name();
    }

    Predicate<JsonNode> selection() {
        Selector labels = Selector.parse(query.text("labelSelector"));
        var fields = new FieldSelector(query.text("fieldSelector"));
        return object -> {
            Map<String, String> has = new HashMap<>();
            object.at("/metadata/labels").forEachEntry((label, value) -> has.put(label, value.asString("")));
            return (namespace.isEmpty() || namespace.equals(keyOf(object).namespace()))
                    && labels.matches(has)
                    && fields.matches(() -> object);
        };
    }

    static Key keyOf(JsonNode object) {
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
