package dev.watchkeeper.diagnostics.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.net.URLDecoder;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A URL's parameters. */
public record Query(Map<String, String> values) {
    /** Throws {@link IllegalArgumentException} for a malformed escape. */
    public static Query of(@Nullable String raw) {
        Map<String, String> values = new HashMap<>();
        for (String pair : requireNonNullElse(raw, "").split("&", -1)) {
            String[] parts = pair.split("=", 2);
            values.put(
                    parts[0],
                    parts.length == 2 ? URLDecoder.decode(parts[1], UTF_8).strip() : "");
        }
        return new Query(values);
    }

    public String text(String name) {
        return values.getOrDefault(name, "");
    }

    public long number(String name, long otherwise) {
        return text(name).matches("\\d{1,18}") ? Long.parseLong(text(name)) : otherwise;
    }
}
