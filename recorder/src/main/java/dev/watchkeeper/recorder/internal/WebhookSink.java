package dev.watchkeeper.recorder.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** POSTs each batch as JSON Lines. */
final class WebhookSink implements Sink {
    /** Statuses that are about the records. A 401 or 404 is about the set-up, and may be mended. */
    private static final Set<Integer> REFUSALS = Set.of(400, 413, 422);

    private final URI uri;
    private final Map<String, String> headers;

    WebhookSink(URI uri, Map<String, String> headers) {
        this.uri = uri;
        this.headers = headers;
    }

    @Override
    public void send(List<Entry> batch) throws IOException, Refusal {
        byte[] body = Entry.lines(batch);
        var connection = (HttpURLConnection) uri.toURL().openConnection();
        connection.setConnectTimeout(10_000);
        connection.setReadTimeout(30_000);
        connection.setInstanceFollowRedirects(false);
        connection.setDoOutput(true);
        connection.setRequestProperty("Content-Type", "application/x-ndjson");
        headers.forEach(connection::setRequestProperty);
        try (OutputStream out = connection.getOutputStream()) {
            out.write(body);
        }
        int status = connection.getResponseCode();
        if (status / 100 == 2) {
            connection.getInputStream().close();
            return;
        }
        connection.disconnect();
        if (REFUSALS.contains(status)) {
            throw new Refusal("the webhook answered " + status);
        }
        throw new IOException("the webhook answered " + status);
    }
}
