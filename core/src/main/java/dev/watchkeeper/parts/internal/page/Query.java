package dev.watchkeeper.parts.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.util.List;
import org.apache.hc.core5.http.NameValuePair;
import org.apache.hc.core5.net.WWWFormCodec;
import org.jspecify.annotations.Nullable;

/** A URL's parameters. */
public record Query(List<NameValuePair> values) {
    public static Query of(@Nullable String raw) {
        return new Query(WWWFormCodec.parse(requireNonNullElse(raw, ""), UTF_8));
    }

    public String text(String name) {
        return values.stream()
                .filter(pair -> pair.getName().equals(name) && pair.getValue() != null)
                .map(pair -> pair.getValue().strip())
                .findFirst()
                .orElse("");
    }

    public long number(String name, long otherwise) {
        return text(name).matches("\\d{1,18}") ? Long.parseLong(text(name)) : otherwise;
    }
}
