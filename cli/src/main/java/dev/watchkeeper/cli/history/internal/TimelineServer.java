package dev.watchkeeper.cli.history.internal;

import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.diagnostics.internal.Query;
import dev.watchkeeper.diagnostics.internal.Reply;
import dev.watchkeeper.diagnostics.internal.StatusServer;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Ref;
import dev.watchkeeper.recorder.internal.journal.Summary;
import dev.watchkeeper.recorder.internal.query.Filter;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.recorder.internal.query.Timeline;
import dev.watchkeeper.runtime.internal.RequestExecutor;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.internal.http.Addresses;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Serves a journal's timeline on loopback. It shows whole objects, so it answers no other machine and no other name.
 */
public final class TimelineServer implements AutoCloseable {
    private static final int MOST_RECORDS = 200;
    private static final long LATEST = 253_402_300_799_000L;
    private static final Map<String, String> ASSETS =
            Map.of("timeline.html", "text/html", "timeline.js", "text/javascript", "timeline.css", "text/css");

    /** Ends a scan. */
    private static final class Enough extends IOException {
        private static final long serialVersionUID = 1L;
    }

    private final SqlStore store;
    private final ThreadScheduler threads = new ThreadScheduler();
    private final HttpServer http;

    public TimelineServer(SqlStore store, int port) throws IOException {
        this.store = store;
        Timeline.extent(store);
        var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
        try {
            http = HttpServer.create(address, 0);
        } catch (IOException e) {
            throw Reply.cannotListen(address, e);
        }
        var executor = new RequestExecutor(8, Duration.ofSeconds(2), threads);
        http.setExecutor(executor);
        http.createContext("/", exchange -> Reply.serve(exchange, executor, () -> reply(exchange)));
        http.start();
    }

    public String url() {
        return Addresses.url(http.getAddress()) + "/";
    }

    private Reply reply(HttpExchange exchange) {
        if (!StatusServer.mayLook(
                false,
                exchange.getRemoteAddress().getAddress(),
                exchange.getRequestHeaders().getFirst("Host"))) {
            return Reply.text(403, "the timeline answers only on loopback");
        }
        String name = exchange.getRequestURI().getPath().equals("/")
                ? "timeline.html"
                : exchange.getRequestURI().getPath().substring(1);
        try {
            Query query = Query.of(exchange.getRequestURI().getRawQuery());
            if (name.equals("lanes.json")) {
                return Reply.json(lanes(query));
            }
            if (name.equals("records.json")) {
                return Reply.json(records(query));
            }
            String type = ASSETS.get(name);
            if (type == null) {
                return Reply.text(404, "not found");
            }
            try (InputStream in = requireNonNull(TimelineServer.class.getResourceAsStream(name))) {
                return new Reply(200, type + "; charset=utf-8", in.readAllBytes());
            }
        } catch (IllegalArgumentException e) {
            return Reply.text(400, Text.of(e));
        } catch (IOException e) {
            return Reply.text(500, Text.of(e));
        }
    }

    /** Without a window, the journal's last day. */
    private JsonNode lanes(Query query) throws IOException {
        List<Instant> extent = Timeline.extent(store);
        long last = extent.isEmpty()
                ? System.currentTimeMillis()
                : extent.get(extent.size() - 1).toEpochMilli() + 1000;
        long to = Math.min(LATEST, query.number("to", last));
        long first = Math.max(
                to - Duration.ofDays(1).toMillis(),
                extent.isEmpty() ? 0 : extent.get(0).toEpochMilli() - 1000);
        long from = Math.max(0, Math.min(query.number("from", first), to - 1000));
        return new Timeline(
                        store,
                        Instant.ofEpochMilli(from),
                        Instant.ofEpochMilli(Math.max(to, from + 1000)),
                        query.text("search"),
                        query.text("open").isEmpty() ? null : Ref.parse(query.text("open")))
                .draw();
    }

    private JsonNode records(Query query) throws IOException {
        Ref lane = Ref.parse(query.text("lane"));
        ObjectNode answer = Json.object();
        ArrayNode records = answer.put("cut", false).putArray("records");
        var history = new History(
                store,
                new History.Query(
                        lane.kind(),
                        lane.name(),
                        lane.namespace(),
                        Set.of(),
                        Instant.ofEpochMilli(Math.min(LATEST, query.number("since", 0))),
                        Instant.ofEpochMilli(Math.min(LATEST, query.number("until", LATEST)))),
                query.text("open").isEmpty() ? Filter.TREE : Filter.NONE);
        try {
            history.read(entry -> {
                if (records.size() == MOST_RECORDS) {
                    throw new Enough();
                }
                Facts facts = Facts.of(entry);
                records.addObject()
                        .put("id", entry.id())
                        .put("time", facts.happened().toEpochMilli())
                        .put("type", Summary.type(entry))
                        .put("subject", Summary.object(entry))
                        .put("warning", facts.warning())
                        .put("what", Summary.what(entry, facts))
                        .set("record", facts.record());
            });
        } catch (Enough e) {
            answer.put("cut", true);
        }
        return answer.putPOJO("caveats", history.caveats(false));
    }

    @Override
    public void close() {
        http.stop(0);
        threads.close();
    }
}
