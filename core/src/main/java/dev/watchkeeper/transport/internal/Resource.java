package dev.watchkeeper.transport.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.http.Request;
import java.net.URLEncoder;
import java.util.List;

/**
 * Where the server keeps a kind.
 *
 * @param listable false for a kind that is a question and not stored, such as an access review
 */
public record Resource(
        String apiVersion,
        String plural,
        boolean namespaced,
        boolean hasStatus,
        boolean listable,
        List<String> shortNames) {
    static String root(String apiVersion) {
        return (apiVersion.contains("/") ? "/apis/" : "/api/") + apiVersion;
    }

    /** The path of all objects in a namespace, or in every namespace if that is empty. */
    public String path(String namespace) {
        return root(apiVersion) + (namespaced && !namespace.isEmpty() ? "/namespaces/" + segment(namespace) : "") + "/"
                + plural;
    }

    public String path(String namespace, String name) {
        if (namespaced && namespace.isEmpty()) {
            throw new IllegalArgumentException(plural + " are namespaced, but '" + name + "' has no namespace");
        }
        return path(namespace) + "/" + segment(name);
    }

    /** A list of one object at most, for a caller that may list and perhaps not get. */
    public Request listOfOne(String namespace, String name) {
        return Request.get(path(namespace))
                .with("fieldSelector", "metadata.name=" + name.replaceAll("[\\\\,=]", "\\\\$0"));
    }

    private static String segment(String name) {
        if (name.isEmpty() || name.equals(".") || name.equals("..") || name.contains("/") || name.contains("%")) {
            throw new IllegalArgumentException(
                    "'" + Text.line(name, 300) + "' cannot be the name of an object or namespace");
        }
        return URLEncoder.encode(name, UTF_8).replace("+", "%20");
    }
}
