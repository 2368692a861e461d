package dev.watchkeeper.recorder.internal.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;

/**
 * One record, with the columns that it is found by.
 *
 * @param id 0 until it is in the journal
 * @param subject the object that it is about: itself, or an Event's involved object
 * @param body its JSON, less the id
 */
public record Entry(
        long id,
        Instant time,
        String type,
        String apiVersion,
        String kind,
        String namespace,
        String name,
        String uid,
        Subject subject,
        byte[] body) {
    public record Subject(String apiVersion, String kind, String namespace, String name) {
        public static final Subject NONE = new Subject("", "", "", "");
    }

    public Entry withBody(byte[] other) {
        return new Entry(id, time, type, apiVersion, kind, namespace, name, uid, subject, other);
    }

    /** The body keeps its own time. */
    public Entry observedAt(Instant other) {
        return new Entry(id, other, type, apiVersion, kind, namespace, name, uid, subject, body);
    }

    public boolean isGap() {
        return type.equals("GAP");
    }

    public boolean isEvent() {
        return KindNames.isEvent(apiVersion, kind);
    }

    /** The whole record, on one line without its end. */
    public byte[] json() {
        byte[] head = ("{\"id\":" + id).getBytes(UTF_8);
        return ByteBuffer.allocate(head.length + body.length)
                .put(head)
                .put((byte) ',')
                .put(body, 1, body.length - 1)
                .array();
    }

    public static byte[] lines(List<Entry> entries) {
        var out = new ByteArrayOutputStream();
        for (Entry entry : entries) {
            out.writeBytes(entry.json());
            out.write('\n');
        }
        return out.toByteArray();
    }
}
