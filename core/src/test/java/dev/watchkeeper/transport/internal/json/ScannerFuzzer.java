package dev.watchkeeper.transport.internal.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.WatchStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The target of {@code bench/fuzz}. */
public final class ScannerFuzzer {
    private ScannerFuzzer() {}

    public static void fuzzerTestOneInput(byte[] input) {
        var unused = accepts(input);
        JsonNode expected;
        try {
            expected = Json.tree(input);
        } catch (JacksonException notJson) {
            return;
        }
        // Jackson also reads UTF-16 and byte order marks, and escapes in names, none of which the server sends.
        boolean plain = new String(input, ISO_8859_1).matches("(?s)\\s*\\{[^\\x00]*")
                && !new String(input, ISO_8859_1).contains("\\u");
        if (plain
                && expected instanceof ObjectNode object
                && !new String(input, ISO_8859_1).matches("(?s).*\"metadata\"\\s*:\\s*[^{\\s].*")) {
            if (!RawObject.of(input, true).tree().equals(object.without(List.of("kind", "apiVersion")))) {
                throw new AssertionError("the scanner and Jackson disagree");
            }
        }
    }

    /** Reads a watch body as an informer does. Any exception but those that a request turns into a retry escapes. */
    static boolean accepts(byte[] input) {
        try {
            var stream = new WatchStream(new ByteArrayInputStream(input), false);
            while (stream.next() != null) {
                MetadataReader.of(stream.object());
            }
            return true;
        } catch (IOException | JacksonException | ApiException expected) {
            return false;
        }
    }
}
