package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.NewRecords;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/**
 * Each format against a stand-in that follows its receiver's published rules. {@code bench/soak receivers} has the real
 * ones.
 */
class FormatsTest {
    private final HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

    FormatsTest() throws IOException {}

    @AfterEach
    void stop() {
        server.stop(0);
    }

    private static JsonNode json(String text) {
        return Json.tree(text.replace('\'', '"').getBytes(UTF_8));
    }

    private static Entry entry(long id, String name) {
        Instant time = Instant.EPOCH.plusSeconds(600 * id);
        return new Entry(
                id,
                time,
                "ADDED",
                "v1",
                "Pod",
                "ns",
                name,
                "u",
                Entry.Subject.NONE,
                Json.bytes(NewRecords.head(time, "ADDED", "v1", "Pod")
                        .put("name", name)
                        .put("count", 3)));
    }

    private static List<Entry> twenty() {
        return LongStream.rangeClosed(1, 20)
                .mapToObj(id -> entry(id, id == 15 ? "poison" : "p" + id))
                .toList();
    }

    /** The receiver answers with a status, a space and a body. */
    private BatchDelivery to(Payload.Format format, UnaryOperator<String> receiver) {
        server.createContext("/", exchange -> {
            try (exchange) {
                String[] answer = receiver.apply(
                                new String(exchange.getRequestBody().readAllBytes(), UTF_8))
                        .split(" ", 2);
                exchange.sendResponseHeaders(Integer.parseInt(answer[0]), 0);
                exchange.getResponseBody().write(answer[1].getBytes(UTF_8));
            }
        });
        server.start();
        return new BatchDelivery(
                new SinkSettings(
                                "http://127.0.0.1:" + server.getAddress().getPort() + "/i/_bulk",
                                "",
                                Route.ALL,
                                new Payload(format, Map.of(), null),
                                null,
                                Map.of(),
                                1,
                                1)
                        .open("j"),
                8);
    }

    @Test
    void aPartialSuccessOfOtlpIsNeverSentAgain() throws Exception {
        var requests = new AtomicInteger();
        BatchDelivery delivery = to(
                Payload.Format.OTLP,
                body -> "200 {\"partialSuccess\": {\"rejectedLogRecords\": \"" + requests.incrementAndGet() + "\"}}");
        delivery.run(twenty(), 1000);
        assertThat(requests).hasValue(1);
        assertThat(delivery.rejected).isOne();
        assertThat(delivery.settled.id()).isEqualTo(20);
    }

    @Test
    void aRecordThatACollectorAnswersWith500IsSetAside() throws Exception {
        BatchDelivery delivery = to(Payload.Format.OTLP, body -> body.contains("poison") ? "500 no" : "200 {}");
        delivery.run(twenty(), 1000);
        assertThat(delivery.refused).containsOnlyKeys(15L);
    }

    @Test
    void whatLokiHasStoredBesideABadLineIsNotSetAside() throws Exception {
        var newest = new AtomicLong();
        BatchDelivery delivery = to(Payload.Format.LOKI, body -> {
            String answer = "200 ";
            for (JsonNode line : Json.tree(body.getBytes(UTF_8)).at("/streams/0/values")) {
                long time = line.get(0).asLong();
                if (line.get(1).asString().contains("poison")) {
                    answer = "400 Max entry size exceeded";
                } else if (time
                        < newest.accumulateAndGet(time, Math::max)
                                - Duration.ofHours(1).toNanos()) {
                    answer = "400 entry too far behind";
                }
            }
            return answer;
        });
        delivery.run(twenty(), 1000);
        assertThat(delivery.refused).containsOnlyKeys(15L);
    }

    @Test
    void a429InsideABulkAnswerIsNoRefusal() {
        BatchDelivery delivery = to(
                Payload.Format.ELASTICSEARCH,
                body -> "200 " + json("{'items': [{'create': {'status': 400}}, {'create': {'status': 429}}]}"));
        assertThatThrownBy(() -> delivery.run(twenty().subList(0, 2), 1000))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("429");
        assertThat(delivery.settled).isNull();
    }

    @Test
    void aDocumentsIdIsItsKeyOrElseWhatAReleaseGaveIt() {
        var bulk = new BulkFormat(URI.create("http://127.0.0.1/i/_bulk"), "j");
        Function<Entry, String> idOf = entry ->
                new String(bulk.body(List.of(entry)), UTF_8).lines().findFirst().orElseThrow();
        assertThat(idOf.apply(entry(7, "a"))).isNotEqualTo(idOf.apply(entry(7, "a")));
        assertThat(idOf.apply(entry(7, "a").withBody("{\"name\":\"a\"}".getBytes(UTF_8))))
                .contains("\"j-7\"");
    }

    @Test
    void textGoesAsItIsToAPlainReceiverAndIsInertInChat() {
        BiFunction<String, String, JsonNode> sent =
                (template, url) -> Json.tree(new Template(json(template), Template.looksLikeChat(json(template), url))
                        .body(List.of(entry(1, "<a@b>"))));
        assertThat(sent.apply("{'what': 'of {{name}}', 'n': '{{count}}', 'none': '{{cause}}'}", "https://example.com/"))
                .isEqualTo(json("{'what': 'of <a@b>', 'n': 3, 'none': null}"));
        assertThat(sent.apply("{'text': '{{count}}', 'n': '{{count}}', 'x': ['{{name}}']}", "https://example.com/"))
                .isEqualTo(json("{'text': '3', 'n': 3, 'x': ['&lt;a@\u200bb&gt;']}"));
        assertThat(sent.apply("{'what': '{{name}}'}", "https://hooks.slack.com/triggers/x")
                        .toString())
                .doesNotContain("<");
    }
}
