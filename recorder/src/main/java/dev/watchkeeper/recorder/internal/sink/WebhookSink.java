package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.recorder.internal.journal.Entry;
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
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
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

    private static final int DEADLINE_SECONDS = 30;
    private static final int MOST_ANSWER_BYTES = 4 << 20;
    private static final Duration LONGEST_PAUSE = Duration.ofHours(1);

    /** Shared, as on Java 17 a client cannot be closed, and a failing sink is reopened again and again. */
    private static final Map<Optional<SSLContext>, HttpClient> CLIENTS = new ConcurrentHashMap<>();

    private final SinkSettings settings;
    private final HttpFormat format;
    private final URI uri;
    private final HttpClient client;

    WebhookSink(SinkSettings settings, String journal) {
        this.settings = settings;
        uri = URI.create(settings.target());
        format = settings.payload().over(uri, journal);
        client = CLIENTS.computeIfAbsent(Optional.ofNullable(settings.tls()), tls -> {
            HttpClient.Builder builder =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(Duration.ofSeconds(10));
            tls.ifPresent(builder::sslContext);
            return builder.build();
        });
    }

    @Override
    public boolean goesWith(Entry first, Entry next) {
        return format.goesWith(first, next);
    }

    @Override
    public void send(List<Entry> batch) throws IOException, InterruptedException, Refusal {
        format.prepare(
                batch,
                (other, json) -> exchange(
                                "PUT", other, "application/json", Json.bytes(json), new ByteArrayOutputStream())
                        .statusCode());
        var body = new ByteArrayOutputStream();
        HttpResponse<Void> answer = exchange("POST", uri, format.contentType(), format.body(batch), body);
        int status = answer.statusCode();
        String message = status / 100 == 2
                ? ""
                : "the webhook answered " + status + (body.size() == 0 ? "" : ": " + quoted(body.toString(UTF_8)));
        format.judge(new HttpFormat.Answer(status, parsed(body.toByteArray()), message, this::quoted), batch.size());
        if (status / 100 != 2) {
            throw new Busy(
                    message,
                    answer.headers()
                            .firstValue("Retry-After")
                            .map(header -> pause(header, Instant.now()))
                            .orElse(Duration.ZERO));
        }
    }

    private HttpResponse<Void> exchange(String method, URI to, String type, byte[] content, ByteArrayOutputStream body)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(to)
                .header("Content-Type", type)
                .method(method, HttpRequest.BodyPublishers.ofByteArray(content));
        settings.options().forEach(request::setHeader);
        Future<HttpResponse<Void>> answer = client.sendAsync(
                request.build(),
                HttpResponse.BodyHandlers.ofByteArrayConsumer(piece ->
                        piece.filter(unused -> body.size() < MOST_ANSWER_BYTES).ifPresent(body::writeBytes)));
        try {
            return answer.get(DEADLINE_SECONDS, SECONDS);
        } catch (ExecutionException e) {
            throw new IOException(String.valueOf(e.getCause()), e);
        } catch (TimeoutException e) {
            throw new IOException("the webhook did not answer within " + DEADLINE_SECONDS + " s", e);
        } finally {
            answer.cancel(true);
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
