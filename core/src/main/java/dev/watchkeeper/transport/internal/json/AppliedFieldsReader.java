package dev.watchkeeper.transport.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Arrays;

/**
 * Cuts {@code managedFields} down to what tells whether an apply would change anything: each entry's manager, and the
 * fields of those that were applied. Times are left out, so objects that one program made give the same text.
 */
final class AppliedFieldsReader {
    private static final byte[] APPLY = "\"Apply\"".getBytes(UTF_8);
    private static final byte[] FIELDS = ",\"fieldsV1\":".getBytes(UTF_8);

    private final Bytes entries = new Bytes(256);
    private final Bytes fields = new Bytes(256);
    private boolean anyApplied;

    void clear() {
        anyApplied = false;
    }

    /** A JSON array; empty if nobody has applied the object. */
    String text() {
        return anyApplied ? new String(entries.array(), 0, entries.length(), UTF_8) : "";
    }

    /** An aggregated server may send anything here. What is not a list of entries says nothing about who holds what. */
    void read(JsonScanner in) throws IOException {
        if (in.peek() != '[') {
            in.skipValue();
            return;
        }
        entries.clear();
        entries.add('[');
        for (boolean more = in.firstElement(); more; more = in.nextElement()) {
            if (in.peek() != '{') {
                in.skipValue();
                continue;
            }
            if (entries.length() > 1) {
                entries.add(',');
            }
            readEntry(in);
        }
        entries.add(']');
    }

    /** A custom resource's members come in alphabetical order, so its fields precede its operation. */
    private void readEntry(JsonScanner in) throws IOException {
        boolean applied = false;
        boolean updated = false;
        fields.clear();
        entries.add('{');
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (in.nameIs("fieldsV1") && !updated) {
                in.copyValue(fields);
            } else if (in.nameIs("operation")) {
                in.copyName(entries);
                int start = entries.length();
                in.copyValue(entries);
                applied = Arrays.equals(entries.array(), start, entries.length(), APPLY, 0, APPLY.length);
                updated = !applied;
            } else if (in.nameIs("manager") || in.nameIs("subresource") || in.nameIs("apiVersion")) {
                in.copyName(entries);
                in.copyValue(entries);
            } else {
                in.skipValue();
            }
        }
        if (applied && fields.length() > 0) {
            entries.add(FIELDS, 0, FIELDS.length);
            entries.add(fields.array(), 0, fields.length());
            anyApplied = true;
        }
        entries.add('}');
    }
}
