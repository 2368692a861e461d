package dev.watchkeeper.cli.doctor.internal;

import dev.watchkeeper.cli.io.internal.TextFiles;
import dev.watchkeeper.transport.internal.auth.PemKeys;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** GETs from an operator. It follows no redirect, so a token goes only where the user sent it. */
public final class Fetcher {
    private final @Nullable String token;
    private final @Nullable SSLContext tls;

    public Fetcher(@Nullable Path tokenFile, @Nullable Path authority) throws IOException {
        token = tokenFile == null
                ? null
                : TextFiles.decode(Files.readAllBytes(tokenFile)).strip();
        if (token != null && !token.matches("[!-~]+")) {
            throw new IOException(tokenFile + " does not hold one token");
        }
        tls = authority == null
                ? null
                : PemKeys.trusting(TextFiles.decode(Files.readAllBytes(authority)), authority.toString());
    }

    /** Without a scheme, HTTP is meant. */
    public static URI address(String typed) {
        URI uri = URI.create(typed.contains("://") ? typed : "http://" + typed);
        if (uri.getHost() == null || !uri.getScheme().matches("(?i)https?")) {
            throw new IllegalArgumentException("an operator's address is like http://127.0.0.1:8080");
        }
        return uri;
    }

    public JsonNode json(URI uri) throws IOException {
        try (InputStream in = open(uri)) {
            return Json.tree(in.readNBytes(Scrape.MAX_BYTES));
        } catch (JacksonException e) {
            throw new IOException(shown(uri) + " did not answer with JSON", e);
        }
    }

    InputStream open(URI uri) throws IOException {
        var connection = (HttpURLConnection) uri.toURL().openConnection();
        connection.setConnectTimeout(10_000);
        connection.setReadTimeout(30_000);
        connection.setInstanceFollowRedirects(false);
        connection.setRequestProperty("Accept", "text/plain");
        if (connection instanceof HttpsURLConnection secure && tls != null) {
            secure.setSSLSocketFactory(tls.getSocketFactory());
        }
        if (token != null) {
            if (!(connection instanceof HttpsURLConnection)
                    && !uri.getHost().matches("(?i)localhost|127(\\.\\d+){3}|\\[::1]")) {
                throw new IOException("a token is sent only over https, or to this machine");
            }
            connection.setRequestProperty("Authorization", "Bearer " + token);
        }
        int code;
        try {
            code = connection.getResponseCode();
        } catch (IOException e) {
            throw new IOException(
                    "cannot reach " + shown(uri) + ": " + e.getMessage()
                            + (e instanceof SSLException ? "; --cacert names the authority of its certificate" : ""),
                    e);
        }
        if (code != 200) {
            throw new IOException(shown(uri) + " answered " + code
                    + (code != 401 && code != 403
                            ? ""
                            : !uri.getPath().endsWith("metrics")
                                    ? "; the status page answers on loopback, so use kubectl port-forward"
                                    : token == null
                                            ? "; give --token-file"
                                            : "; the token's account needs get on the non-resource URL /metrics"));
        }
        return connection.getInputStream();
    }

    static String shown(URI uri) {
        return uri.getHost() + (uri.getPort() < 0 ? "" : ":" + uri.getPort()) + uri.getPath();
    }
}
