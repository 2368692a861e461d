package dev.watchkeeper.recorder.internal.intake;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.runtime.internal.Passwords;
import java.security.GeneralSecurityException;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.StringNode;

/**
 * Replaces one object's values by keyed digests, so that a change of value still shows as one. The UID goes in, so
 * equal values in two objects do not show. What has been masked stays as it is.
 */
record Masks(SecretKeySpec key, String uid) {

    private static final Pattern DONE = Pattern.compile(Passwords.REDACTED + "[0-9a-f]{16}");

    /** Leaf by leaf and in place, so that the object keeps its shape. */
    JsonNode of(JsonNode value) {
        if (value.isContainer()) {
            FieldPath.MEMBERS.edit(value, this::of);
            return value;
        }
        if (DONE.matcher(value.asString("")).matches()) {
            return value;
        }
        try {
            Mac mac = Mac.getInstance(key.getAlgorithm());
            mac.init(key);
            return StringNode.valueOf(
                    Passwords.REDACTED + HexFormat.of().formatHex(mac.doFinal((uid + value).getBytes(UTF_8)), 0, 8));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    String of(String value) {
        return of(StringNode.valueOf(value)).asString();
    }

    /** Masks each run of some positions in a text. */
    String within(String text, BitSet positions) {
        if (!positions.isEmpty()) {
            DONE.matcher(text).results().forEach(done -> positions.clear(done.start(), done.end()));
        }
        return Passwords.replace(text, positions, this::of);
    }
}
