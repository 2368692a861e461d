package dev.watchkeeper.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.client.http.BasicBuilder;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.Interceptor;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * A patch of any type that is sent to a Secret. It names no kind, so its sender shows it to the codec's observer. No
 * answer would have its values if the server refuses it.
 */
public record SecretPatch(JsonNode body) {
    private static final Pattern PATH = Pattern.compile("/api/v1/namespaces/[^/]+/secrets/[^/]+$");

    /** For a fabric8 client, which sends a patch as the text that it was given. */
    public static Interceptor observer(JsonCodec classes) {
        return new Interceptor() {
            @Override
            public void before(BasicBuilder builder, HttpRequest request, RequestTags tags) {
                String body = request.bodyString();
                if (body != null
                        && request.method().equals("PATCH")
                        && PATH.matcher(request.uri().getPath()).find()) {
                    classes.observe(parse(body));
                }
            }
        };
    }

    /** Empty if it is no JSON. */
    static SecretPatch parse(String json) {
        try {
            return new SecretPatch(Json.tree(json.getBytes(UTF_8)));
        } catch (JacksonException notJson) {
            return new SecretPatch(Json.object());
        }
    }

    void addTo(SecretValues values) {
        if (!body.isArray()) {
            values.add(body);
            return;
        }
        for (JsonNode operation : body) {
            // The whole Secret, /data, or /data/KEY
            String[] path = operation.path("path").asString("").split("/", 3);
            JsonNode secret = operation.path("value");
            for (int step = path.length - 1; step > 0; step--) {
                secret = Json.object().set(path[step], secret);
            }
            values.add(secret);
        }
    }
}
