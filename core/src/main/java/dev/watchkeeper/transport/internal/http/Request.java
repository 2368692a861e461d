package dev.watchkeeper.transport.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.ApplyBody;
import dev.watchkeeper.transport.internal.json.Json;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * One request to the API server.
 *
 * @param timeout the longest silence to bear; null for the cluster's stall timeout
 * @param limited whether the rate limit applies, and a 429 is worth waiting out
 * @param guard runs after every wait, just before the bytes are sent, and throws to stop them
 * @param onWarning hears each of the server's warnings
 */
public record Request(
        String method,
        String path,
        String accept,
        @Nullable Body body,
        @Nullable Duration timeout,
        boolean limited,
        Runnable guard,
        Consumer<String> onWarning,
        Map<String, String> headers) {
    public static final String JSON = "application/json";
    public static final String JSON_PATCH = "application/json-patch+json";
    public static final String STRATEGIC_PATCH = "application/strategic-merge-patch+json";
    public static final String MERGE_PATCH = "application/merge-patch+json";
    public static final String APPLY_PATCH = "application/apply-patch+yaml";
    public static final String METADATA_LIST = JSON + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + JSON;
    public static final String METADATA = JSON + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + JSON;

    public record Body(String contentType, byte[] bytes) {}

    public static Request get(String path) {
        return new Request("GET", path, JSON, null, null, true, () -> {}, warning -> {}, Map.of());
    }

    public static Request write(String method, String path, String contentType, JsonNode body) {
        byte[] bytes = contentType.equals(APPLY_PATCH) ? ApplyBody.encode(body) : Json.bytes(body);
        return new Request(
                method, path, JSON, new Body(contentType, bytes), null, true, () -> {}, warning -> {}, Map.of());
    }

    /** Adds a query parameter, unless its value is empty. */
    public Request with(String name, Object value) {
        String text = value.toString();
        return text.isEmpty()
                ? this
                : new Request(
                        method,
                        path + (path.contains("?") ? '&' : '?') + name + "=" + URLEncoder.encode(text, UTF_8),
                        accept,
                        body,
                        timeout,
                        limited,
                        guard,
                        onWarning,
                        headers);
    }

    public Request accepting(String type) {
        return new Request(method, path, type, body, timeout, limited, guard, onWarning, headers);
    }

    public Request unlimited(@Nullable Duration within) {
        return new Request(method, path, accept, body, within, false, guard, onWarning, headers);
    }

    public Request guardedBy(Runnable check) {
        return new Request(method, path, accept, body, timeout, limited, check, onWarning, headers);
    }

    public Request warning(Consumer<String> listener) {
        return new Request(method, path, accept, body, timeout, limited, guard, listener, headers);
    }

    Request carrying(Map<String, String> more) {
        return new Request(method, path, accept, body, timeout, limited, guard, onWarning, more);
    }

    boolean isWatch() {
        return path.contains("watch=true");
    }

    @Override
    public String toString() {
        return method + " " + path.replaceFirst("\\?.*", "");
    }
}
