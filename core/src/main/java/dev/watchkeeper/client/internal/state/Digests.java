package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.Bytes;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonScanner;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** Short texts that stand for JSON in comparisons. */
public final class Digests {
    private static final List<String> NOT_CONTENT = List.of("apiVersion", "kind", "status");

    private Digests() {}

    /** It does not depend on the order of members. */
    public static String of(JsonNode tree) {
        return of(Json.sortedBytes(tree));
    }

    public static String of(byte[] json) {
        MessageDigest digest = sha256();
        digest.update(json);
        return text(digest);
    }

    /**
     * Of an object's status, or of the rest without what the server changes on every write. The bytes are taken as they
     * stand, as a server spells equal values alike. Where one does not, an apply is sent that could have been skipped.
     */
    static String ofState(byte[] object, boolean ofStatus) {
        MessageDigest digest = sha256();
        try {
            var in = new JsonScanner(object);
            for (boolean more = in.firstMember(); more; more = in.nextMember()) {
                if (ofStatus ? !in.nameIs("status") : in.nameAmong(NOT_CONTENT) >= 0) {
                    in.skipValue();
                } else if (in.nameIs("metadata")) {
                    addMetadata(in, digest);
                } else {
                    addMember(in, digest);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text(digest);
    }

    private static void addMetadata(JsonScanner in, MessageDigest digest) throws IOException {
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (in.nameAmong(Trees.SERVER_METADATA) >= 0) {
                in.skipValue();
            } else {
                addMember(in, digest);
            }
        }
        digest.update((byte) '}');
    }

    private static void addMember(JsonScanner in, MessageDigest digest) throws IOException {
        digest.update(in.name().getBytes(UTF_8));
        digest.update((byte) 0);
        Bytes value = in.readRaw();
        digest.update(value.array(), 0, value.length());
        digest.update((byte) 0);
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private static String text(MessageDigest digest) {
        return Base64.getEncoder().encodeToString(Arrays.copyOf(digest.digest(), 15));
    }
}
