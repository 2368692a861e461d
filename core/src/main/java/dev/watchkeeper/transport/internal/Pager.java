package dev.watchkeeper.transport.internal;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Bytes;
import dev.watchkeeper.transport.internal.json.JsonScanner;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a consistent list, page by page and object by object. As soon as a page names the next, that one is requested,
 * so the server encodes it while this one is read. A page that fails in passing is asked for again.
 */
public final class Pager {
    private static final int PAGE_SIZE = 500;
    private static final Backoff RETRY = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));

    /** A later page gets more attempts than the first, as giving it up wastes the pages before it. */
    private static final int ATTEMPTS = 10;

    private static final int ATTEMPTS_AT_FIRST_PAGE = 3;
    private static final Duration LONGEST_PAUSE_AT_FIRST_PAGE = Duration.ofSeconds(5);

    /** Receives the objects of one list. */
    public interface Items {
        /** It must not keep the argument, which is reused. */
        void accept(RawObject object) throws IOException;

        /** Forget what has come so far: the list begins again, at another resourceVersion. */
        void restart();

        static Items of(Consumer<RawObject> accept, Runnable restart) {
            return new Items() {
                @Override
                public void accept(RawObject object) {
                    accept.accept(object);
                }

                @Override
                public void restart() {
                    restart.run();
                }
            };
        }
    }

    private final RestClient server;
    private final Request request;
    private final RawObject object;
    private final Items items;
    private final boolean follow;
    private boolean patient = true;
    private @Nullable Call next;
    private String nextToken = "";
    private int takenFromPage;
    private String resourceVersion = "";

    private Pager(RestClient server, Request request, boolean keepManagedFields, Items items, boolean follow) {
        this.server = server;
        this.request = request;
        this.object = new RawObject(keepManagedFields);
        this.items = items;
        this.follow = follow;
    }

    /** Returns the list's resourceVersion, and only once every page has arrived whole. */
    public static String list(RestClient server, Request request, boolean keepManagedFields, Items items) {
        return listAtOnce(server, request.with("limit", PAGE_SIZE), keepManagedFields, items);
    }

    /** Like {@link #list}, for a caller that would rather have no answer than a late one. */
    public static String listOnce(RestClient server, Request request, Items items) {
        var pager = new Pager(server, request.with("limit", PAGE_SIZE), false, items, true);
        pager.patient = false;
        return pager.run();
    }

    /** For a list so slow that its continue token expires. */
    public static String listAtOnce(RestClient server, Request request, boolean keepManagedFields, Items items) {
        return new Pager(server, request, keepManagedFields, items, true).run();
    }

    /** The collection's current resourceVersion, by a consistent read of one object's metadata at most. */
    public static String currentVersion(RestClient server, Request request) {
        return new Pager(
                        server,
                        request.accepting(Request.METADATA_LIST).with("limit", 1),
                        false,
                        Items.of(ignored -> {}, () -> {}),
                        false)
                .run();
    }

    private String run() {
        try {
            do {
                readWithRetries(nextToken);
            } while (!nextToken.isEmpty());
            return resourceVersion;
        } finally {
            dropNext();
        }
    }

    private void readWithRetries(String token) {
        takenFromPage = 0;
        for (int attempt = 1; ; attempt++) {
            try (Call page = next != null ? next : server.send(request.with("continue", token))) {
                next = null;
                nextToken = "";
                resourceVersion = page.read(this::readPage);
                return;
            } catch (ApiException e) {
                dropNext();
                if (!worthRepeating(e, token.isEmpty(), attempt)) {
                    throw e;
                }
                if (token.isEmpty()) {
                    items.restart();
                    takenFromPage = 0;
                }
                server.pause(request, Backoff.longer(e.retryAfter(), RETRY.after(attempt)));
            }
        }
    }

    private boolean worthRepeating(ApiException failure, boolean first, int attempt) {
        boolean passing = failure.code() == 429
                || failure.code() >= 500
                || (failure.code() == 0
                        && failure.getCause() instanceof IOException cause
                        && !(cause instanceof Bytes.TooLarge));
        return follow
                && patient
                && passing
                && !Thread.currentThread().isInterrupted()
                && (first
                        ? attempt < ATTEMPTS_AT_FIRST_PAGE
                                && !Failures.isStall(failure)
                                && failure.retryAfter().compareTo(LONGEST_PAUSE_AT_FIRST_PAGE) <= 0
                        : attempt < ATTEMPTS);
    }

    private void dropNext() {
        if (next != null) {
            next.close();
            next = null;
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
                readItems(in);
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

    /** A token names one state of the collection, so a repeated page is the same, and goes on where it broke off. */
    private void readItems(JsonScanner in) throws IOException {
        int index = 0;
        for (boolean more = in.firstElement(); more; more = in.nextElement()) {
            if (index++ < takenFromPage) {
                in.skipValue();
            } else {
                items.accept(object.read(in));
                takenFromPage++;
            }
        }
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
            nextToken = token;
            next = server.send(request.with("continue", token));
        }
        return version;
    }
}
