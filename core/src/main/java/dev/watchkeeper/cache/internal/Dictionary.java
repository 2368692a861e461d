package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Text that objects of one kind tend to share. Immutable; it lives as long as a snapshot that needs it. */
public final class Dictionary {
    public static final Dictionary NONE = new Dictionary(new byte[0]);

    /** Deflate hashes the whole dictionary for every object, so a larger one costs CPU. */
    private static final int MAX_SIZE = 8 << 10;

    private final byte[] bytes;

    public Dictionary(byte[] bytes) {
        this.bytes = bytes;
    }

    /** Not a copy. */
    public byte[] bytes() {
        return bytes;
    }

    /**
     * Keeps the fragments that many samples have, in their original order, so that runs of them match as one. What is
     * peculiar to an object, such as its UID, stays out.
     */
    static Dictionary learn(List<byte[]> samples) {
        List<List<String>> fragments =
                samples.stream().map(Dictionary::fragments).toList();
        Map<String, Integer> frequency = new HashMap<>();
        fragments.forEach(
                sample -> new HashSet<>(sample).forEach(fragment -> frequency.merge(fragment, 1, Integer::sum)));
        for (int least = 2; ; least += 1 + least / 3) {
            var text = new StringBuilder();
            Set<Map.Entry<String, String>> taken = new HashSet<>();
            for (List<String> sample : fragments) {
                String previous = "";
                for (String fragment : sample) {
                    boolean common = frequency.getOrDefault(fragment, 0) >= least;
                    if (common && taken.add(Map.entry(previous, fragment))) {
                        text.append(fragment);
                    }
                    previous = common ? fragment : "";
                }
            }
            if (text.length() <= MAX_SIZE || least >= samples.size()) {
                return new Dictionary(
                        text.substring(0, Math.min(MAX_SIZE, text.length())).getBytes(ISO_8859_1));
            }
        }
    }

    /** Splits after each name and before each comma, which is close enough to separating names from values. */
    private static List<String> fragments(byte[] json) {
        List<String> fragments = new ArrayList<>();
        int start = 0;
        for (int i = 2; i <= json.length; i++) {
            if (i == json.length
                    || (json[i - 1] == '"' && json[i - 2] == ':')
                    || (json[i] == '"' && i + 1 < json.length && (json[i + 1] == ',' || json[i + 1] == '}'))) {
                fragments.add(new String(json, start, i - start, ISO_8859_1));
                start = i;
            }
        }
        return fragments;
    }
}
