package dev.watchkeeper.testkit;

import java.time.Duration;
import java.util.Map;

/**
 * What a {@link FaultProxy} does to a request. The faults of the body also strike answers that are already streaming.
 */
public final class Fault {
    enum Type {
        STALL,
        CUT,
        ANSWER,
        LOSE_ANSWER,
        DELAY,
        TRUNCATE,
        STALL_BODY,
        HOLD_BODY,
        DELAY_BODY
    }

    final Type type;
    final long amount;
    final String body;
    final Map<String, String> headers;

    private Fault(Type type, long amount, String body, Map<String, String> headers) {
        this.type = type;
        this.amount = amount;
        this.body = body;
        this.headers = headers;
    }

    private static Fault of(Type type, long amount) {
        return new Fault(type, amount, "", Map.of());
    }

    /** Swallows the request: the connection stays open, and silent for good. */
    public static Fault stall() {
        return of(Type.STALL, 0);
    }

    /** Resets the connection without passing the request on. */
    public static Fault cut() {
        return of(Type.CUT, 0);
    }

    /** Answers in the server's place. */
    public static Fault answer(int status, String body) {
        return answer(status, body, Map.of());
    }

    /** The same with headers, such as {@code Retry-After}. */
    public static Fault answer(int status, String body, Map<String, String> headers) {
        return new Fault(Type.ANSWER, status, body, Map.copyOf(headers));
    }

    /** Lets the server carry the request out, then resets the connection: a write whose outcome is unknown. */
    public static Fault loseAnswer() {
        return of(Type.LOSE_ANSWER, 0);
    }

    /** Waits before passing the request on. */
    public static Fault delay(Duration time) {
        return of(Type.DELAY, time.toMillis());
    }

    /** Ends the body after so many bytes, as if it were complete. */
    public static Fault truncate(int bytes) {
        return of(Type.TRUNCATE, bytes);
    }

    /** Sends the headers, and then leaves the connection open and silent for good. */
    public static Fault stallBody() {
        return of(Type.STALL_BODY, 0);
    }

    /** Holds the body back until the rule is closed. */
    public static Fault holdBody() {
        return of(Type.HOLD_BODY, 0);
    }

    /** Waits before each piece of the body. */
    public static Fault delayBody(Duration time) {
        return of(Type.DELAY_BODY, time.toMillis());
    }

    boolean isOfBody() {
        return type == Type.STALL_BODY || type == Type.HOLD_BODY || type == Type.DELAY_BODY;
    }
}
