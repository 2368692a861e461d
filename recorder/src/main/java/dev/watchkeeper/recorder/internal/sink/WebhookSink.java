package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** POSTs each batch in its sink's format. */
final class WebhookSink implements Sink {
    /** Statuses that may be about the records. A 401 or 404 is about the set-up, and may be mended. */
    private static final Set<Integer> REFUSALS = Set.of(400, 413, 422);

    private static final int DEADLINE_SECONDS = 30;
    private static final int MOST_ANSWER_BYTES = 4 << 20;
    private static final Duration LONGEST_PAUSE = Duration.ofHours(1);

    /** Shared, as on Java 17 a client cannot be closed, and a failing sink is reopened again and again. */
    private static final Map<Optional<SSLContext>, HttpClient> CLIENTS = new ConcurrentHashMap<>();

    private final SinkSettings settings;
    private final String journal;
    private final URI uri;
    private final HttpClient client;

    WebhookSink(SinkSettings settings, String journal) {
        this.settings = settings;
        this.journal = journal;
        uri = URI.create(settings.target());
        client = CLIENTS.computeIfAbsent(Optional.ofNullable(settings.tls()), tls -> {
            HttpClient.Builder builder =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(Duration.ofSeconds(10));
            tls.ifPresent(builder::sslContext);
            return builder.build();
        });
    }

    @Override
    public void send(List<Entry> batch) throws IOException, InterruptedException, Refusal {
        HttpRequest.Builder request = HttpRequest.newBuilder(uri)
                .header("Content-Type", settings.payload().contentType())
                .POST(HttpRequest.BodyPublishers.ofByteArray(settings.payload().body(batch, journal)));
        settings.options().forEach(request::setHeader);
        var body = new ByteArrayOutputStream();
        Future<HttpResponse<Void>> answer = client.sendAsync(
                request.build(),
                HttpResponse.BodyHandlers.ofByteArrayConsumer(piece ->
                        piece.filter(unused -> body.size() < MOST_ANSWER_BYTES).ifPresent(body::writeBytes)));
        try {
            judge(answer.get(DEADLINE_SECONDS, SECONDS), body.toByteArray(), batch.size());
        } catch (ExecutionException e) {
            throw new IOException(String.valueOf(e.getCause()), e);
        } catch (TimeoutException e) {
            throw new IOException("the webhook did not answer within " + DEADLINE_SECONDS + " s", e);
        } finally {
            answer.cancel(true);
        }
    }

    private void judge(HttpResponse<Void> answer, byte[] body, int records) throws IOException, Refusal {
        int status = answer.statusCode();
        if (status / 100 != 2) {
            String message =
                    "the webhook answered " + status + (body.length == 0 ? "" : ": " + quoted(new String(body, UTF_8)));
            if (REFUSALS.contains(status)) {
                throw new Refusal(message, status == 413);
            }
            throw new Busy(
                    message,
                    answer.headers()
                            .firstValue("Retry-After")
                            .map(header -> pause(header, Instant.now()))
                            .orElse(Duration.ZERO));
        }
        if (settings.payload().format() == Payload.Format.ELASTICSEARCH) {
            judgeItems(parsed(body).path("items"), records);
        } else if (settings.payload().format() == Payload.Format.OTLP) {
            JsonNode partial = parsed(body).path("partialSuccess");
            if (partial.path("rejectedLogRecords").asLong(0) > 0) {
                throw new Refusal("the collector rejected it: " + quoted(Facts.text(partial, "/errorMessage")), false);
            }
        }
    }

    /** A conflict is a repeat of what the index already holds. */
    private void judgeItems(JsonNode items, int records) throws IOException, Refusal {
        if (items.size() != records) {
            throw new IOException("the answer is not that of a bulk request; the URL should end in /INDEX/_bulk");
        }
        JsonNode worst = items.valueStream()
                .map(item -> item.path("create"))
                .filter(item -> item.path("status").asInt(0) / 100 != 2
                        && item.path("status").asInt(0) != 409)
                .min(Comparator.comparing(item -> item.path("status").asInt(0) == 400))
                .orElse(null);
        if (worst != null) {
            String message = "the index answered " + Facts.text(worst, "/status") + ": "
                    + quoted(Facts.text(worst, "/error/type") + " " + Facts.text(worst, "/error/reason"));
            if (worst.path("status").asInt(0) == 400) {
                throw new Refusal(message, false);
            }
            throw new IOException(message);
        }
    }

    private static JsonNode parsed(byte[] body) {
        try {
            return Json.tree(body);
        } catch (JacksonException e) {
            return MissingNode.getInstance();
        }
    }

    /** An answer may echo the request, whose path and headers are often secrets. */
    private String quoted(String answer) {
        String text = answer;
        for (String secret : Stream.concat(
                        Stream.of(uri.getRawPath(), uri.getRawQuery()), settings.options().values().stream())
                .filter(Objects::nonNull)
                .flatMap(value -> Stream.concat(
                        Stream.of(value),
                        Arrays.stream(value.split("[/ &=]"))
                                .filter(part -> part.length() >= 12 || value.endsWith(" " + part))))
                .filter(value -> value.length() > 3)
                .toList()) {
            text = text.replace(secret, "...");
        }
        return Text.line(text, 500).strip();
    }

    static Duration pause(String header, Instant now) {
        try {
            return Collections.min(List.of(
                    LONGEST_PAUSE,
                    header.strip().matches("\\d{1,9}")
                            ? Duration.ofSeconds(Long.parseLong(header.strip()))
                            : Duration.between(
                                    now, ZonedDateTime.parse(header.strip(), DateTimeFormatter.RFC_1123_DATE_TIME))));
        } catch (DateTimeException e) {
            return Duration.ZERO;
        }
    }
}
