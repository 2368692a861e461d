package dev.watchkeeper.transport.internal;

import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a consistent list, page by page and object by object. As soon as a page names the next, that one is requested,
 * so the server encodes it while this one is read.
 */
public final class Pager {
    private static final int PAGE_SIZE = 500;

    /** Receives each object; it must not keep the argument, which is reused. */
    public interface Items {
        void accept(RawObject object) throws IOException;
    }

    private final ApiServer server;
    private final Request request;
    private final RawObject object;
    private final Items items;
    private final boolean follow;
    private @Nullable Call next;
    private String resourceVersion = "";

    private Pager(ApiServer server, Request request, boolean keepManagedFields, Items items, boolean follow) {
        this.server = server;
        this.request = request;
        this.object = new RawObject(keepManagedFields);
        this.items = items;
        this.follow = follow;
    }

    /** Returns the list's resourceVersion, and only once every page has arrived whole. */
    public static String list(ApiServer server, Request request, boolean keepManagedFields, Items items) {
        return listAtOnce(server, request.with("limit", PAGE_SIZE), keepManagedFields, items);
    }

    /** For a list so slow that its continue token expires. */
    public static String listAtOnce(ApiServer server, Request request, boolean keepManagedFields, Items items) {
        return new Pager(server, request, keepManagedFields, items, true).run();
    }

    /** The collection's current resourceVersion, by a consistent read of one object's metadata at most. */
    public static String currentVersion(ApiServer server, Request request) {
        return new Pager(server, request.accepting(Request.METADATA_LIST).with("limit", 1), false, ignored -> {}, false)
                .run();
    }

    private String run() {
        next = server.send(request);
        try {
            while (next != null) {
                try (Call page = next) {
                    next = null;
                    resourceVersion = page.read(this::readPage);
                }
            }
            return resourceVersion;
        } finally {
            if (next != null) {
                next.close();
            }
        }
    }

    private String readPage(InputStream body) throws IOException {
        var in = new JsonScanner(body, 64 << 10);
        String version = null;
        boolean hasItems = false;
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (in.nameIs("metadata") && version == null) {
                version = readMetadata(in);
            } else if (in.nameIs("items")) {
                hasItems = true;
                for (boolean another = in.firstElement(); another; another = in.nextElement()) {
                    items.accept(object.read(in));
                }
            } else {
                in.skipValue();
            }
        }
        // Taking some other document for an empty list would report every object as deleted.
        if (version == null || !hasItems) {
            throw new IOException("the answer is JSON, but not a list");
        }
        return resourceVersion.isEmpty() ? version : resourceVersion;
    }

    private String readMetadata(JsonScanner in) throws IOException {
        String version = "";
        String token = "";
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (in.nameIs("resourceVersion")) {
                version = in.readString();
            } else if (in.nameIs("continue")) {
                token = in.readString();
            } else {
                in.skipValue();
            }
        }
        if (follow && !token.isEmpty()) {
            next = server.send(request.with("continue", token));
        }
        return version;
    }
}
