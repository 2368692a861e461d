package dev.watchkeeper.runtime.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.ByteArrayInputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.LoadSettingsBuilder;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * What a YAML document may cost once it is loaded. An alias counts as all that it stands for, since a few nested ones
 * make a small file endless.
 */
public record YamlLimits(int values, int characters) {
    private static final int DEPTH = 64;

    /** The parser holds a word whole, and copies it each time that it grows. */
    private static final int LONGEST_WORD = 2 << 20;

    private record Size(long values, long characters) {}

    private record Open(Optional<Anchor> anchor, Size before) {}

    public static LoadSettingsBuilder settings() {
        return LoadSettings.builder()
                .setCodePointLimit(Integer.MAX_VALUE)
                .setMaxAliasesForCollections(Integer.MAX_VALUE)
                .setBufferSize(64 << 10);
    }

    /**
     * Reads the document as a stream, and throws if it is past a limit or is no YAML.
     *
     * @return the sum of its values and its characters
     */
    @CanIgnoreReturnValue
    public long check(byte[] yaml, String name) {
        for (int i = 0, word = 0; i < yaml.length; i++) {
            word = Character.isWhitespace(yaml[i]) ? 0 : word + 1;
            require(word <= LONGEST_WORD, name, "2 MiB without a space");
        }
        Map<Anchor, Size> anchors = new HashMap<>();
        Deque<Open> open = new ArrayDeque<>();
        var total = new Size(0, 0);
        LoadSettings settings = settings().build();
        for (var events = new ParserImpl(
                        settings, new StreamReader(settings, new YamlUnicodeReader(new ByteArrayInputStream(yaml))));
                events.hasNext(); ) {
            var event = events.next();
            Size added = new Size(0, 0);
            if (event instanceof AliasEvent alias) {
                added = anchors.getOrDefault(alias.getAlias(), new Size(1, 0));
            } else if (event instanceof ScalarEvent scalar) {
                var size = new Size(1, scalar.getValue().length());
                scalar.getAnchor().ifPresent(anchor -> anchors.put(anchor, size));
                added = size;
            } else if (event instanceof CollectionStartEvent start) {
                open.push(new Open(start.getAnchor(), total));
                // An alias inside its own anchor has no end.
                start.getAnchor().ifPresent(anchor -> anchors.put(anchor, new Size(values + 1L, 0)));
                added = new Size(1, 0);
            } else if (event instanceof CollectionEndEvent) {
                Open ended = open.pop();
                var size = new Size(total.values - ended.before.values, total.characters - ended.before.characters);
                ended.anchor.ifPresent(anchor -> anchors.put(anchor, size));
            }
            total = new Size(total.values + added.values, total.characters + added.characters);
            require(open.size() <= DEPTH, name, DEPTH + " levels");
            require(total.values <= values, name, values / 1000 + ",000 values, counting what its aliases stand for");
            require(
                    total.characters <= characters,
                    name,
                    (characters >> 20) + " MiB of text, counting what its aliases stand for");
        }
        return total.values + total.characters;
    }

    private static void require(boolean within, String name, String limit) {
        if (!within) {
            throw new IllegalArgumentException(name + " is past the limit of " + limit);
        }
    }
}
