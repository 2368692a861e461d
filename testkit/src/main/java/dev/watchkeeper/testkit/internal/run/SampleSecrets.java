package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.Json;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** The values of the Secrets among the samples, which an operator may copy into a child, an error or its output. */
public final class SampleSecrets {
    /** A shorter one, such as "admin" or "true", is found in too many other texts. */
    private static final int SHORTEST = 6;

    private final Map<String, String> names =
            new TreeMap<>(Comparator.comparingInt(String::length).reversed().thenComparing(Comparator.naturalOrder()));

    public SampleSecrets(List<ObjectNode> samples) {
        String titles = samples.stream().map(Step::titleOf).collect(Collectors.joining(" "));
        for (ObjectNode sample : samples) {
            if (Workloads.isKind(sample, "Secret")) {
                sample.path("stringData").forEachEntry((key, value) -> add(sample, key, value.asString("")));
                sample.path("data").forEachEntry((key, value) -> add(sample, key, decoded(value.asString(""))));
            }
        }
        names.keySet().removeIf(titles::contains);
    }

    private static String decoded(String base64) {
        try {
            return new String(Base64.getMimeDecoder().decode(base64), UTF_8);
        } catch (IllegalArgumentException whichTheServerExplains) {
            return base64;
        }
    }

    private void add(ObjectNode secret, String key, String value) {
        if (value.length() >= SHORTEST) {
            Stream.of(escaped(value), inBase64(value), value.lines().map(String::strip))
                    .flatMap(forms -> forms)
                    .filter(text -> text.length() >= SHORTEST)
                    .forEach(text -> names.putIfAbsent(text, "<" + key + " of " + Step.titleOf(secret) + ">"));
        }
    }

    private static Stream<String> escaped(String value) {
        String json = Json.text(StringNode.valueOf(value)).replaceAll("^\"|\"$", "");
        String url = URLEncoder.encode(value, UTF_8);
        return Stream.of(
                value,
                json,
                json.replace("&", "\\u0026").replace("<", "\\u003c").replace(">", "\\u003e"),
                url,
                url.replace("+", "%20"));
    }

    /** By itself, and as the part of a longer text that does not depend on its neighbours, at each alignment. */
    private static Stream<String> inBase64(String value) {
        byte[] bytes = value.getBytes(UTF_8);
        Base64.Encoder encoder = Base64.getEncoder();
        return Stream.concat(
                Stream.of(encoder.encodeToString(bytes)),
                IntStream.range(0, 3)
                        .mapToObj(from -> encoder.encodeToString(
                                Arrays.copyOfRange(bytes, from, from + (bytes.length - from) / 3 * 3))));
    }

    public String masked(String text) {
        String result = text;
        for (Map.Entry<String, String> each : names.entrySet()) {
            result = result.replace(each.getKey(), each.getValue());
        }
        return result;
    }
}
