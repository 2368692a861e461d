package dev.watchkeeper.transport.internal;

import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.JsonScanner;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Splits a watch's body into events. */
public final class WatchStream {
    public enum Type {
        ADDED,
        MODIFIED,
        DELETED,
        BOOKMARK
    }

    private final JsonScanner in;
    private final RawObject object;

    public WatchStream(InputStream body, boolean keepManagedFields) {
        in = new JsonScanner(body);
        object = new RawObject(keepManagedFields);
    }

    /** Waits for the next event. Returns null when the server has ended the stream, and throws its ERROR events. */
    public @Nullable Type next() throws IOException {
        if (in.atEnd()) {
            return null;
        }
        String type = "";
        boolean hasObject = false;
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (in.nameIs("type")) {
                type = in.readString();
            } else if (in.nameIs("object")) {
                object.read(in);
                hasObject = true;
            } else {
                in.skipValue();
            }
        }
        return switch (hasObject ? type : "") {
            case "ADDED" -> Type.ADDED;
            case "MODIFIED" -> Type.MODIFIED;
            case "DELETED" -> Type.DELETED;
            case "BOOKMARK" -> Type.BOOKMARK;
            case "ERROR" -> throw Failures.inStream(object.tree());
            default -> throw new IOException("the answer is JSON, but not a watch event");
        };
    }

    /** The current event's object, until the next call of {@link #next()}. */
    public RawObject object() {
        return object;
    }
}
