package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.parts.internal.page.Query;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The body of one of an operator's watches. It can be held back, and then either go on or expire. */
final class MirroredWatch extends InputStream implements Call {
    private static final byte[] EXPIRED = """
        {"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","metadata":{},"status":"Failure",\
        "reason":"Expired","message":"too old resource version","code":410}}
        """.getBytes(UTF_8);

    private final Mirror mirror;
    private final Mirror.Feed feed;
    private final Predicate<JsonNode> selected;
    private final Front.Waiting waiting;
    private final BooleanSupplier held;
    private final boolean metadataOnly;
    private final long from;
    private InputStream pending;
    private int next;
    private volatile boolean ended;
    private volatile boolean expired;

    /** Under the mirror's monitor. */
    MirroredWatch(
            Mirror mirror,
            Mirror.Feed feed,
            Request request,
            Predicate<JsonNode> selected,
            Front.Waiting waiting,
            BooleanSupplier held) {
        this.mirror = mirror;
        this.feed = feed;
        this.selected = selected;
        this.waiting = waiting;
        this.held = held;
        metadataOnly = request.accept().contains("as=PartialObjectMetadata");
        Query query = requireNonNull(ApiPath.of(request.path())).query();
        boolean streamsList = query.text("sendInitialEvents").equals("true");
        boolean lists = streamsList || query.number("resourceVersion", 0) == 0;
        from = lists ? feed.version : query.number("resourceVersion", 0);
        var first = new ByteArrayOutputStream();
        ObjectNode bookmark = feed.type.deepCopy();
        bookmark.putObject("metadata").put("resourceVersion", Long.toString(from));
        if (lists) {
            feed.objects.values().stream().filter(selected).forEach(object -> first.writeBytes(event("ADDED", object)));
        }
        if (streamsList) {
            bookmark.withObject("/metadata/annotations").put("k8s.io/initial-events-end", "true");
        }
        // It proves to the informer that the watch works.
        if (query.text("allowWatchBookmarks").equalsIgnoreCase("true")) {
            first.writeBytes(event("BOOKMARK", bookmark));
        }
        pending = new ByteArrayInputStream(first.toByteArray());
    }

    private byte[] event(String type, JsonNode object) {
        JsonNode shown = metadataOnly
                ? Json.object()
                        .put("apiVersion", "meta.k8s.io/v1")
                        .put("kind", "PartialObjectMetadata")
                        .set("metadata", object.get("metadata"))
                : object;
        return (Json.text(Json.object().put("type", type).set("object", shown)) + "\n").getBytes(UTF_8);
    }

    String plural() {
        return feed.path.plural();
    }

    void expire() {
        expired = !ended;
    }

    boolean isExpired() {
        return expired;
    }

    boolean replaces(MirroredWatch other) {
        return other.feed == feed && (other.expired || other.ended);
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        while (pending.available() == 0 && !ended) {
            try {
                waiting.until(() -> expired || (!held.getAsBoolean() && next < feed.changes.size()));
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException();
            }
            ended = expired;
            pending = new ByteArrayInputStream(ended ? EXPIRED : news());
        }
        return pending.read(into, offset, length);
    }

    private byte[] news() {
        var events = new ByteArrayOutputStream();
        synchronized (mirror) {
            for (; next < feed.changes.size(); next++) {
                Mirror.Change change = feed.changes.get(next);
                boolean before = change.before() != null && selected.test(change.before());
                boolean after = change.after() != null && selected.test(change.after());
                if ((before || after) && ApiPath.versionOf(change.last()) > from) {
                    events.writeBytes(event(!after ? "DELETED" : before ? "MODIFIED" : "ADDED", change.last()));
                }
            }
        }
        return events.toByteArray();
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int status() {
        return 200;
    }

    @Override
    public <R> R read(Reader<R> reader) {
        try {
            return reader.read(this);
        } catch (IOException e) {
            throw new ApiException(0, "", Text.of(e), Duration.ZERO);
        } finally {
            close();
        }
    }

    @Override
    public void close() {
        ended = true;
    }
}
