package dev.watchkeeper.testkit.internal.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How two states differ, a line for each side of each field.
 *
 * @param key a thing's title and a field's path, which is empty for a whole thing
 * @param expected null if it is absent; so is {@code found}
 */
record Difference(
        String key, @Nullable String expected, @Nullable String found) {
    private static final int MOST_SHOWN = 20;

    /** A thing that only one state has is one difference. */
    static List<Difference> between(Map<String, String> expected, Map<String, String> found) {
        List<Difference> differences = new ArrayList<>();
        String whole = "\n";
        for (String key : new TreeSet<>(Stream.concat(expected.keySet().stream(), found.keySet().stream())
                .toList())) {
            if (!Objects.equals(expected.get(key), found.get(key)) && !key.startsWith(whole + "/")) {
                whole = key.endsWith(" ") ? key : whole;
                differences.add(new Difference(key, expected.get(key), found.get(key)));
            }
        }
        return differences;
    }

    /** The title of the thing that it is about. */
    String thing() {
        return key.replaceFirst(" (/.*|was .*)?$", "");
    }

    /** A thing that one side lacks may have a random name. */
    boolean couldBeRandom() {
        return key.endsWith(" ") || (expected != null && found != null && !found.matches("true|false|\\d{1,3}"));
    }

    static String describe(List<Difference> differences) {
        return differences.stream()
                .limit(MOST_SHOWN)
                .flatMap(each -> Stream.concat(each.line("- ", each.expected), each.line("+ ", each.found)))
                .collect(Collectors.joining(
                        "\n",
                        "",
                        differences.size() > MOST_SHOWN ? "\nand " + (differences.size() - MOST_SHOWN) + " more" : ""));
    }

    private Stream<String> line(String sign, @Nullable String value) {
        boolean secret = key.startsWith("Secret ") && key.matches(".* /(data|metadata/annotations)/.*");
        return Stream.ofNullable(value)
                .map(text -> sign
                        + (key.endsWith(" ")
                                ? key + (key.matches("(file|outside) .*") ? "exists" : "/metadata/name exists")
                                : key + " = "
                                        + (secret && !text.matches("<(random|time|the same as .*|\\S+ of Secret \\S+)>")
                                                ? "digest "
                                                        + UUID.nameUUIDFromBytes(text.getBytes(UTF_8))
                                                                .toString()
                                                                .substring(0, 8)
                                                : Text.line(text, 200))));
    }
}
