package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/**
 * A successful answer, which has been read whole.
 *
 * @param before the object that was written, as it was; missing if there was none
 * @param changed whether the request has changed what is stored
 */
record Answer(int status, byte[] body, JsonNode before, boolean changed) implements Call {
    /** To a request that changed nothing. */
    Answer(int status, byte[] body) {
        this(status, body, MissingNode.getInstance(), false);
    }

    Answer withChanged(boolean value) {
        return new Answer(status, body, before, value);
    }

    @Override
    public <R> R read(Reader<R> reader) {
        try {
            return reader.read(new ByteArrayInputStream(body));
        } catch (IOException e) {
            throw new ApiException(0, "", Text.of(e), Duration.ZERO);
        }
    }

    /** Defers a refusal until the answer is read, as the real transport does. */
    static Call orRefusal(Supplier<Call> request) {
        try {
            return request.get();
        } catch (ApiException refusal) {
            return new Call() {
                @Override
                public int status() {
                    return refusal.code();
                }

                @Override
                public <R> R read(Reader<R> reader) {
                    throw refusal;
                }
            };
        }
    }
}
