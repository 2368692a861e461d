package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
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
    private static final byte[] EXPIRED =
            "{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"metadata\":{},\"code\":410}}".getBytes(UTF_8);

    private final Mirror mirror;
    private final Mirror.Feed feed;
    private final Predicate<JsonNode> selected;
    private final HurriedScheduler threads;
    private final BooleanSupplier held;
    private final long from;
    private InputStream pending;
    private int next;
    private volatile boolean expired;

    /** Under the mirror's monitor. */
    MirroredWatch(Mirror mirror, Mirror.Feed feed, ApiPath path, HurriedScheduler threads, BooleanSupplier held) {
        this.mirror = mirror;
        this.feed = feed;
        this.threads = threads;
        this.held = held;
        selected = path.selection();
        boolean lists = path.query().text("resourceVersion").isEmpty();
        from = lists ? feed.version : path.query().number("resourceVersion", 0);
        var first = new ByteArrayOutputStream();
        ObjectNode bookmark = Json.object();
        bookmark.putObject("metadata").put("resourceVersion", Long.toString(from));
        if (lists) {
            feed.objects.values().stream().filter(selected).forEach(object -> first.writeBytes(event("ADDED", object)));
            bookmark.withObject("/metadata/annotations").put("k8s.io/initial-events-end", "true");
        }
        // It proves to the informer that the watch works.
        first.writeBytes(event("BOOKMARK", bookmark));
        pending = new ByteArrayInputStream(first.toByteArray());
    }

    private static byte[] event(String type, JsonNode object) {
        return Json.bytes(Json.object().put("type", type).set("object", object));
    }

    String plural() {
        return feed.path.plural();
    }

    void expire() {
        expired = true;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        while (pending.available() == 0) {
            try {
                threads.await(
                        () -> expired || (!held.getAsBoolean() && next < feed.changes.size()), Duration.ofDays(1));
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException();
            }
            pending = new ByteArrayInputStream(expired ? EXPIRED : news());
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
        }
    }

    @Override
    public void close() {}
}
