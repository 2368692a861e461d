package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** The values of the Secrets among the samples, which an operator may copy into a child, an error or its output. */
final class SecretValues {
    /** A shorter one, such as "admin" or "true", is found in too many other texts. */
    private static final int SHORTEST = 6;

    private final Map<String, String> names =
            new TreeMap<>(Comparator.comparingInt(String::length).reversed().thenComparing(Comparator.naturalOrder()));

    SecretValues(List<ObjectNode> samples) {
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
            Stream.concat(
                            Stream.of(value, Base64.getEncoder().encodeToString(value.getBytes(UTF_8))),
                            value.lines().map(String::strip))
                    .filter(text -> text.length() >= SHORTEST)
                    .forEach(text -> names.putIfAbsent(text, "<" + key + " of " + Step.titleOf(secret) + ">"));
        }
    }

    String masked(String text) {
        String result = text;
        for (Map.Entry<String, String> each : names.entrySet()) {
            result = result.replace(each.getKey(), each.getValue());
        }
        return result;
    }
}
