package dev.watchkeeper.recorder.internal.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.informer.Change;
import dev.watchkeeper.transport.internal.json.Json;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.HexFormat;
import java.util.UUID;
import tools.jackson.databind.node.ObjectNode;

/** How every record begins, and the records of gaps. */
public final class NewRecords {
    private static final SecureRandom RANDOM = new SecureRandom();

    private NewRecords() {}

    /** The key is random, as a state that is restored or copied counts its ids a second time. */
    public static ObjectNode head(Instant time, String type, String apiVersion, String kind) {
        byte[] key = new byte[15];
        RANDOM.nextBytes(key);
        return Json.object()
                .put("key", HexFormat.of().formatHex(key))
                .put("time", time.toString())
                .put("type", type)
                .put("apiVersion", apiVersion)
                .put("kind", kind);
    }

    public static Entry gap(Instant time, String apiVersion, String kind, Change.Gap<?> gap) {
        return gap(0, head(time, "GAP", apiVersion, kind), gap);
    }

    /** What a sink gets in place of records that retention has removed. It is the same each time that it is sent. */
    public static Entry removed(Journal.Head head, long afterId, Instant after) {
        String identity = String.join(
                " ",
                head.identity(),
                "" + afterId,
                "" + head.prunedId(),
                head.prunedTime().toString());
        return gap(
                head.prunedId(),
                head(head.prunedTime(), "GAP", "", "")
                        .put(
                                "key",
                                UUID.nameUUIDFromBytes(identity.getBytes(UTF_8))
                                        .toString()
                                        .replace("-", "")),
                new Change.Gap<>(
                        "",
                        "retention removed " + (head.prunedId() - afterId) + " records before this sink had them",
                        after,
                        head.prunedTime()));
    }

    private static Entry gap(long id, ObjectNode record, Change.Gap<?> gap) {
        record.put("reason", gap.reason())
                .put("from", gap.from().toString())
                .put("to", gap.to().toString());
        if (!gap.namespace().isEmpty()) {
            record.put("namespace", gap.namespace());
        }
        return new Entry(
                id,
                Instant.parse(record.path("time").asString()),
                "GAP",
                record.path("apiVersion").asString(),
                record.path("kind").asString(),
                gap.namespace(),
                "",
                "",
                Entry.Subject.NONE,
                Json.bytes(record));
    }
}
