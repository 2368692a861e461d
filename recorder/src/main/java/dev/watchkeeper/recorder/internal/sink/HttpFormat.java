package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.IOException;
import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import tools.jackson.databind.JsonNode;

/**
 * What one sort of receiver is sent, and what its answers mean. By default these are JSON Lines and the rules of plain
 * HTTP.
 */
interface HttpFormat {
    /** Asks the receiver for something beside a batch, and returns its status. */
    interface SideRequests {
        int put(URI uri, JsonNode body) throws IOException, InterruptedException;
    }

    /** {@code message} is fit for a log, and {@code quote} makes any part of the body so. */
    record Answer(int status, JsonNode json, String message, UnaryOperator<String> quote) {}

    default String contentType() {
        return "application/x-ndjson";
    }

    default byte[] body(List<Entry> batch) {
        return Entry.lines(batch);
    }

    default boolean goesWith(Entry first, Entry next) {
        return true;
    }

    default void prepare(List<Entry> batch, SideRequests receiver) throws IOException, InterruptedException {}

    /** Throws if the answer may be about the records. Any other failure is about the set-up, and is waited out. */
    default void judge(Answer answer, int records) throws IOException, Sink.Refusal {
        if (Set.of(400, 413, 422).contains(answer.status())) {
            throw new Sink.Refusal(
                    answer.message(), answer.status() == 413 ? Sink.Ground.TOO_LARGE : Sink.Ground.UNKNOWN);
        }
    }

    static String nanos(Instant time) {
        return Math.max(1, time.toEpochMilli()) + "000000";
    }
}
