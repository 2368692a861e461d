package dev.watchkeeper.cli.history.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.parts.internal.http.Exchange;
import dev.watchkeeper.parts.internal.http.WebServer;
import dev.watchkeeper.parts.internal.page.Loopback;
import dev.watchkeeper.parts.internal.page.Query;
import dev.watchkeeper.parts.internal.page.Reply;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Ref;
import dev.watchkeeper.recorder.internal.journal.Summary;
import dev.watchkeeper.recorder.internal.query.Filter;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.recorder.internal.query.Timeline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.internal.http.Addresses;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Serves a journal's timeline on loopback. It shows whole objects, so it answers no other machine and no other name.
 */
public final class TimelineServer implements AutoCloseable {
    private static final int MOST_RECORDS = 200;
    private static final long LATEST = 253_402_300_799_000L;
    private static final Map<String, String> ASSETS = Map.of(
            "lines.js",
            "text/javascript",
            "timeline.html",
            "text/html",
            "timeline.js",
            "text/javascript",
            "timeline.css",
            "text/css");

    /** A record's place among a mark's. */
    private record Found(long id, boolean warning, Instant time) {}

    private final SqlStore store;
    private final ThreadScheduler threads = new ThreadScheduler();
    private final WebServer http;

    public TimelineServer(SqlStore store, int port) throws IOException {
        this.store = store;
        Timeline.extent(store);
        var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
        http = new WebServer(address, null, 8, Duration.ofSeconds(2), threads);
        http.start(exchange -> Reply.serve(exchange, () -> reply(exchange)));
    }

    public String url() {
        return Addresses.url(http.address()) + "/";
    }

    private Reply reply(Exchange exchange) {
        if (!Loopback.isOriginOf(exchange)) {
            return Reply.text(403, "the timeline answers only on loopback");
        }
        String name = exchange.uri().getPath().equals("/")
                ? "timeline.html"
                : exchange.uri().getPath().substring(1);
        try {
            Query query = Query.of(exchange.uri().getRawQuery());
            if (name.equals("lanes.json")) {
                return Reply.json(lanes(query));
            }
            if (name.equals("records.json")) {
                return Reply.json(records(query));
            }
            if (name.equals("time.json")) {
                return Reply.json(Times.parse(query.text("typed"), ZonedDateTime.now(ZoneId.of(query.text("zone"))))
                        .toEpochMilli());
            }
            String type = ASSETS.get(name);
            if (type == null) {
                return Reply.text(404, "not found");
            }
            try (InputStream in = requireNonNull(TimelineServer.class.getResourceAsStream(name))) {
                return new Reply(200, type + "; charset=utf-8", in.readAllBytes());
            }
        } catch (IllegalArgumentException | DateTimeException e) {
            return Reply.text(400, Text.of(e));
        } catch (IOException e) {
            return Reply.text(500, Text.of(e));
        }
    }

    /** Without a window, the last day; or for an older journal, its last day and an hour of the silence after it. */
    private JsonNode lanes(Query query) throws IOException {
        List<Instant> extent = Timeline.extent(store);
        long now = System.currentTimeMillis();
        long lastRecord = extent.isEmpty() ? now : extent.get(1).toEpochMilli();
        long last = now - lastRecord < Duration.ofHours(23).toMillis()
                ? now + 1000
                : lastRecord + Duration.ofHours(1).toMillis();
        long to = Math.min(LATEST, query.number("to", last));
        long first = Math.max(
                to - Duration.ofDays(1).toMillis(),
                extent.isEmpty() ? 0 : extent.get(0).toEpochMilli() - 1000);
        long from = Math.max(0, Math.min(query.number("from", first), to - 1000));
        return new Timeline(
                        store,
                        Instant.ofEpochMilli(from),
                        Instant.ofEpochMilli(Math.max(to, from + 1000)),
                        new Timeline.View(
                                Selection.parse(query.text("search")).query(),
                                query.text("open").isEmpty() ? null : Ref.parse(query.text("open")),
                                (int) Math.max(
                                        1, Math.min(Timeline.COLUMNS, query.number("columns", Timeline.COLUMNS))),
                                (int) Math.max(0, Math.min(Integer.MAX_VALUE, query.number("first", 0)))))
                .draw();
    }

    private JsonNode records(Query query) throws IOException {
        Ref lane = Ref.parse(query.text("lane"));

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
        List<Found> found = new ArrayList<>();
        history.read(entry -> {
            Facts facts = Facts.of(entry);
            found.add(new Found(entry.id(), facts.warning(), facts.happened()));
        });
        found.sort(Comparator.comparing((Found each) -> !each.warning()).thenComparing(Found::time));
        int pages = Math.max(1, (found.size() + MOST_RECORDS - 1) / MOST_RECORDS);
        long page = Math.max(1, Math.min(pages, query.number("page", 1)));
        Map<Long, ObjectNode> shown = new LinkedHashMap<>();
        found.stream()
                .skip((page - 1) * MOST_RECORDS)
                .limit(MOST_RECORDS)
                .forEach(each -> shown.put(each.id(), Json.object()));
        history.read(entry -> {
            ObjectNode item = shown.get(entry.id());
            if (item != null) {
                Facts facts = Facts.of(entry);
                item.put("id", entry.id())
                        .put("time", facts.happened().toEpochMilli())
                        .put("type", Summary.type(entry))
                        .put("subject", Summary.object(entry))
                        .put("warning", facts.warning())
                        .put("what", Summary.what(entry, facts))
                        .set("record", facts.record());
            }
        });
        ObjectNode answer =
                Json.object().put("total", found.size()).put("page", page).put("pages", pages);
        answer.putArray("records")
                .addAll(shown.values().stream().filter(item -> !item.isEmpty()).toList());
        return answer.putPOJO("caveats", history.caveats(false));
    }

    @Override
    public void close() {
        http.close();
        threads.close();
    }
}
