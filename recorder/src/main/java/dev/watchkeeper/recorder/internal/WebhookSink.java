package dev.watchkeeper.recorder.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;

/** POSTs each batch as JSON Lines. */
final class WebhookSink implements Sink {
    /** Statuses that are about the records. A 401 or 404 is about the set-up, and may be mended. */
    private static final Set<Integer> REFUSALS = Set.of(400, 413, 422);

    private static final int DEADLINE_SECONDS = 30;
    /** Shared, as on Java 17 a client cannot be closed, and a failing sink is reopened again and again. */
    private static final HttpClient CLIENT = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(Duration.ofSeconds(10))
            .build();

    private final URI uri;
    private final Map<String, String> headers;

    WebhookSink(URI uri, Map<String, String> headers) {
        this.uri = uri;
        this.headers = headers;
    }

    @Override
    public void send(List<Entry> batch) throws IOException, InterruptedException, Refusal {
        HttpRequest.Builder request = HttpRequest.newBuilder(uri)
                .header("Content-Type", "application/x-ndjson")
                .POST(HttpRequest.BodyPublishers.ofByteArray(Entry.lines(batch)));
        headers.forEach(request::setHeader);
        Future<HttpResponse<Void>> answer = CLIENT.sendAsync(request.build(), HttpResponse.BodyHandlers.discarding());
        try {
            int status = answer.get(DEADLINE_SECONDS, SECONDS).statusCode();
            if (REFUSALS.contains(status)) {
                throw new Refusal("the webhook answered " + status);
            }
            if (status / 100 != 2) {
                throw new IOException("the webhook answered " + status);
            }
        } catch (ExecutionException e) {
            throw new IOException(String.valueOf(e.getCause()), e);
        } catch (TimeoutException e) {
            throw new IOException("the webhook did not answer within " + DEADLINE_SECONDS + " s", e);
        } finally {
            answer.cancel(true);
        }
    }
}
