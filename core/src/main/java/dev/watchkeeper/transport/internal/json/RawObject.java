package dev.watchkeeper.transport.internal.json;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.zip.CRC32C;
import tools.jackson.databind.JsonNode;

/**
 * One object's JSON in the form that is cached: without {@code kind} and {@code apiVersion}, which lists omit and
 * watches repeat, and usually without {@code managedFields}. It is filled again for each object of a stream.
 */
public final class RawObject {
    private final Bytes bytes;
    private final AppliedFieldsReader appliedFields = new AppliedFieldsReader();
    private final JsonScanner metadata = new JsonScanner(new byte[0]);
    private final boolean keepManagedFields;
    private int metadataStart;
    private int metadataEnd;

    public RawObject(boolean keepManagedFields) {
        this(keepManagedFields, 4 << 10);
    }

    private RawObject(boolean keepManagedFields, int capacity) {
        bytes = new Bytes(capacity);
        this.keepManagedFields = keepManagedFields;
    }

    public static RawObject of(byte[] json, boolean keepManagedFields) {
        try {
            return new RawObject(keepManagedFields, Math.min(json.length, Bytes.MAX_LENGTH))
                    .read(new JsonScanner(json));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public RawObject read(JsonScanner in) throws IOException {
        bytes.clear();
        appliedFields.clear();
        bytes.add('{');
        metadataStart = 0;
        metadataEnd = 0;
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (in.nameIs("kind") || in.nameIs("apiVersion")) {
                in.skipValue();
                continue;
            }
            in.copyName(bytes);
            if (in.nameIs("metadata")) {
                readMetadata(in);
            } else {
                in.copyValue(bytes);
            }
        }
        bytes.add('}');
        return this;
    }

    private void readMetadata(JsonScanner in) throws IOException {
        metadataStart = bytes.length();
        bytes.add('{');
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (!keepManagedFields && in.nameIs("managedFields")) {
                appliedFields.read(in);
            } else {
                in.copyName(bytes);
                in.copyValue(bytes);
            }
        }
        bytes.add('}');
        metadataEnd = bytes.length();
    }

    public Bytes bytes() {
        return bytes;
    }

    /** What {@link AppliedFieldsReader} keeps of the {@code managedFields} that were dropped. */
    public String appliedFields() {
        return appliedFields.text();
    }

    public JsonNode tree() {
        return Json.tree(bytes.copy());
    }

    /** A scanner over the metadata alone, until the next call; it is at its end if there is none. */
    public JsonScanner metadata() {
        return metadata.over(bytes.array(), metadataStart, metadataEnd);
    }

    public int checksum() {
        var crc = new CRC32C();
        crc.update(bytes.array(), 0, bytes.length());
        return (int) crc.getValue();
    }
}
