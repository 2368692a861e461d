package dev.watchkeeper.transport.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.ApiException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Turns whatever went wrong with a request into an {@link ApiException} that names the cause. */
public final class Failures {
    private static final String IN_STREAM = "the watch ended with ";
    private static final String STALLED = "Stalled";
    private static final int MAX_MESSAGE = 2000;
    private static final long MAX_RETRY_AFTER_SECONDS = 600;

    private Failures() {}

    /** From an error response, whose body may be a Status, plain text or a proxy's HTML. */
    static ApiException answered(Request request, int code, byte[] body, @Nullable String retryAfter) {
        JsonNode status;
        try {
            status = Json.tree(body);
        } catch (JacksonException notJson) {
            status = Json.object();
        }
        String message = status.path("message").asString(new String(body, UTF_8).strip());
        if (code == 401) {
            message = "the server does not accept the credentials";
        }
        if (code != 403
                && code != 404
                && code != 409
                && request.body() != null
                && request.path().contains("/secrets")) {
            // The server's complaint about a Secret can quote its values.
            message = status.path("reason").asString("refused") + " "
                    + status.path("details").path("causes").findValuesAsString("field");
        }
        return of(code, status, request + " failed with " + code + ": " + message, seconds(retryAfter));
    }

    /** From the Status in a watch's ERROR event. */
    public static ApiException inStream(JsonNode status) {
        int code = status.path("code").asInt(500);
        return of(code, status, IN_STREAM + code + ": " + status.path("message").asString(""), 0);
    }

    public static ApiException unanswered(Request request, String host, Exception cause) {
        boolean stalled = cause instanceof SocketTimeoutException;
        String what = stalled
                ? "the connection stalled"
                : cause.getMessage() == null || cause instanceof UnknownHostException
                        ? cause.toString()
                        : cause.getMessage();
        var failure = new ApiException(
                0,
                stalled ? STALLED : "",
                request + " on " + host + ": " + Text.line(what, MAX_MESSAGE),
                Duration.ZERO);
        failure.initCause(cause);
        return failure;
    }

    /** Whether the server accepted a watch, and then could not serve its history. */
    public static boolean isInStream(ApiException failure) {
        return failure.code() >= 500 && Text.of(failure).startsWith(IN_STREAM);
    }

    public static boolean isStall(ApiException failure) {
        return failure.reason().equals(STALLED);
    }

    /** Whether the resourceVersion asked for is gone from the server's history, or not yet in it. */
    public static boolean isOutOfHistory(ApiException failure) {
        return failure.code() == 410 || failure.reason().equals("ResourceVersionTooLarge");
    }

    private static ApiException of(int code, JsonNode status, String message, long retryAfter) {
        JsonNode details = status.path("details");
        boolean future = details.path("causes").findValuesAsString("reason").contains("ResourceVersionTooLarge");
        long seconds = Math.min(
                MAX_RETRY_AFTER_SECONDS,
                Math.max(
                        Math.max(0, retryAfter),
                        details.path("retryAfterSeconds").asLong(0)));
        return new ApiException(
                code,
                future ? "ResourceVersionTooLarge" : status.path("reason").asString(""),
                Text.line(message, MAX_MESSAGE),
                Duration.ofSeconds(seconds));
    }

    private static long seconds(@Nullable String header) {
        if (header == null) {
            return 0;
        }
        if (header.matches("\\d{1,9}")) {
            return Long.parseLong(header);
        }
        try {
            return Duration.between(Instant.now(), ZonedDateTime.parse(header, DateTimeFormatter.RFC_1123_DATE_TIME))
                    .toSeconds();
        } catch (DateTimeParseException e) {
            return 0;
        }
    }
}
