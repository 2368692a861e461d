package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * One sink.
 *
 * @param name what its cursor is stored under, and its metrics are labelled with
 * @param options HTTP headers, or Kafka's producer properties
 */
public record SinkSettings(
        String target,
        String name,
        Route route,
        Payload payload,
        @Nullable SSLContext tls,
        Map<String, String> options,
        long rotateBytes,
        int keep) {
    public static final long ROTATE_BYTES = 100L << 20;
    public static final int KEEP = 10;
    private static final Pattern KAFKA = Pattern.compile("(?i)kafka:(?://)?([^/@\\s]+:\\d{1,5})/([\\w.-]{1,249})");

    public SinkSettings {
        // A URL's path and query are often its secret, so no message or name shows them.
        String shown = describe(target);
        name = name.isEmpty() ? shown : name;
        if (!target.matches("(?i)https?://.*") && (tls != null || payload.format() != Payload.Format.JSONL)) {
            throw new IllegalArgumentException(
                    "a format and a caFile are for http(s) sinks; Kafka takes its authority in properties");
        }
    }

    public static SinkSettings of(String target, Map<String, String> options) {
        return new SinkSettings(target, "", Route.ALL, Payload.LINES, null, options, ROTATE_BYTES, KEEP);
    }

    private static String describe(String target) {
        if (target.equalsIgnoreCase("stdout")) {
            return "stdout";
        }
        if (target.matches("(?i)file:.+") || KAFKA.matcher(target).matches()) {
            return target;
        }
        if (target.matches("(?i)https?://.*")) {
            try {
                URI uri = new URI(target);
                if (uri.getUserInfo() != null) {
                    throw new IllegalArgumentException(
                            "a webhook's credentials go in headers from the environment, not in its URL");
                }
                if (uri.getHost() != null) {
                    return uri.getScheme() + "://" + uri.getAuthority() + "#"
                            + UUID.nameUUIDFromBytes(target.getBytes(UTF_8))
                                    .toString()
                                    .substring(0, 6);
                }
            } catch (URISyntaxException e) {
                throw new IllegalArgumentException("a webhook's URL is malformed at position " + e.getIndex());
            }
        }
        throw new IllegalArgumentException("a sink is stdout, file:PATH, an http(s):// URL or kafka://HOST:PORT/TOPIC");
    }

    Sink open(String journal) {
        Matcher kafka = KAFKA.matcher(target);
        if (kafka.matches()) {
            return new KafkaSink(kafka.group(1), kafka.group(2), options);
        }
        if (target.equalsIgnoreCase("stdout")) {
            return new StdoutSink();
        }
        return target.matches("(?i)file:.+")
                ? new FileSink(Path.of(target.substring("file:".length())), rotateBytes, keep)
                : new WebhookSink(this, journal);
    }

    @Override
    public String toString() {
        return name;
    }
}
