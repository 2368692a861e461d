package dev.watchkeeper.transport.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Turns whatever went wrong with a request into an {@link ApiException} that names the cause. */
public final class Failures {
    private static final String IN_STREAM = "the watch ended with ";
    private static final String STALLED = "Stalled";
    private static final int MAX_MESSAGE = 2000;
    /** What is left of an Event's or a log line's room, once the request has been named. */
    private static final int MAX_SHOWN = 800;

    private static final int MOST_CAUSES = 200;
    private static final long MAX_RETRY_AFTER_SECONDS = 600;

    private Failures() {}

    /** From an error response, whose body may be a Status, plain text or a proxy's HTML. */
    public static ApiException answered(Request request, int code, byte[] body, long retryAfter) {
        JsonNode status;
        try {
            status = Json.tree(body);
        } catch (JacksonException notJson) {
            status = Json.object();
        }
        // The server's complaint about a Secret can quote its values.
        boolean secret = code != 403
                && code != 404
                && code != 409
                && request.body() != null
                && request.path().contains("/secrets");
        List<StatusCause> causes = causes(status, secret);
        String message = status.path("message").asString(new String(body, UTF_8).strip());
        if (code == 401) {
            message = "the server does not accept the credentials";
        } else if (secret) {
            message = status.path("reason").asString("refused") + " "
                    + causes.stream().map(StatusCause::getField).toList()
                    + "; the server's message is withheld, as it may quote the Secret";
        } else if (message.length() > MAX_SHOWN && !causes.isEmpty()) {
            message = summary(status, causes);
        }
        return of(code, status, request + " failed with " + code + ": " + message, retryAfter, causes);
    }

    /** The message of an {@link #answered} failure, without the request. */
    public static String serverMessage(ApiException refusal) {
        return Text.of(refusal).replaceFirst("^\\S+ \\S+ failed with \\d+: ", "");
    }

    private static List<StatusCause> causes(JsonNode status, boolean secret) {
        return status.path("details")
                .path("causes")
                .valueStream()
                .limit(MOST_CAUSES)
                .map(cause -> new StatusCause(
                        Text.line(cause.path("field").asString(""), MAX_MESSAGE),
                        secret ? "" : Text.line(cause.path("message").asString(""), MAX_MESSAGE),
                        cause.path("reason").asString("")))
                .toList();
    }

    /** Each cause gets its share of the room, so that one that quotes a whole Pod template hides no other. */
    private static String summary(JsonNode status, List<StatusCause> causes) {
        int room = Math.max(120, MAX_SHOWN / causes.size() - 60);
        return (status.at("/details/kind").asString("") + " \""
                                + status.at("/details/name").asString("") + "\": ")
                        .stripLeading()
                + causes.stream()
                        .map(cause -> cause.getField() + ": " + Text.line(cause.getMessage(), room))
                        .collect(Collectors.joining("; "));
    }

    /** From the Status in a watch's ERROR event. */
    public static ApiException inStream(JsonNode status) {
        int code = status.path("code").asInt(500);
        return of(
                code, status, IN_STREAM + code + ": " + status.path("message").asString(""), 0, causes(status, false));
    }

    /** A wait before the request was cut short. The thread stays interrupted. */
    public static ApiException interrupted(Request request) {
        Thread.currentThread().interrupt();
        return new ApiException(0, "", request + " was interrupted", Duration.ZERO);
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

    /**
     * Whether the server took a watch, and its first word was that the history is gone: how a version normally expires.
     */
    public static boolean isExpiredInStream(ApiException failure) {
        return failure.code() == 410 && Text.of(failure).startsWith(IN_STREAM);
    }

    /** Whether the server says that the object does not exist, as opposed to its kind. */
    public static boolean isNotFound(ApiException failure) {
        return failure.code() == 404 && failure.reason().equals("NotFound");
    }

    /** Whether a precondition on the UID has failed, as opposed to one on the resourceVersion. */
    public static boolean isOtherUid(ApiException failure) {
        return failure.code() == 409 && Text.of(failure).contains("UID in");
    }

    public static boolean isNamespaceTerminating(Throwable failure) {
        return failure instanceof ApiException api && hasCause(api, "NamespaceTerminating");
    }

    /** Whether a budget forbids an eviction. That is a 429, but a decision, which a moment later is the same. */
    public static boolean isDisruptionBudget(ApiException failure) {
        return hasCause(failure, "DisruptionBudget");
    }

    private static boolean hasCause(ApiException failure, String reason) {
        return failure.causes().stream().anyMatch(cause -> reason.equals(cause.getReason()));
    }

    /** Whether the server has refused what was sent. An apply that does not fit the schema's types gets a 500. */
    public static boolean isInvalid(ApiException failure) {
        return failure.code() == 400
                || failure.code() == 413
                || failure.code() == 422
                || Text.of(failure).contains("typed patch object");
    }

    public static boolean isStall(ApiException failure) {
        return failure.reason().equals(STALLED);
    }

    /** Whether the resourceVersion asked for is gone from the server's history, or not yet in it. */
    public static boolean isOutOfHistory(ApiException failure) {
        return failure.code() == 410 || failure.reason().equals("ResourceVersionTooLarge");
    }

    private static ApiException of(
            int code, JsonNode status, String message, long retryAfter, List<StatusCause> causes) {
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
                Duration.ofSeconds(seconds),
                causes);
    }

    /** The seconds that a {@code Retry-After} header asks for. */
    static long retryAfter(@Nullable String header, Clock clock) {
        if (header == null) {
            return 0;
        }
        if (header.matches("\\d{1,9}")) {
            return Long.parseLong(header);
        }
        try {
            return Duration.between(clock.now(), ZonedDateTime.parse(header, DateTimeFormatter.RFC_1123_DATE_TIME))
                    .toSeconds();
        } catch (DateTimeParseException e) {
            return 0;
        }
    }
}
