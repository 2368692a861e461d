package dev.watchkeeper.client.internal.write;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One write of a reconcile, without any value.
 *
 * @param verb with the subresource, if there is one
 * @param code the HTTP status; 0 if no answer came
 * @param fields the paths that changed; null if there was no earlier state to compare with
 */
public record WriteRecord(
        String verb, String target, int code, @Nullable List<String> fields) {
    static final int MOST_FIELDS = 16;

    public boolean isAccepted() {
        return code / 100 == 2;
    }

    @Override
    public String toString() {
        String outcome = code == 0
                ? "no answer"
                : !isAccepted()
                        ? "refused with " + code
                        : code == 201
                                ? "created"
                                : fields == null
                                        ? "done"
                                        : fields.isEmpty()
                                                ? "changed nothing"
                                                : "changed " + String.join(", ", fields)
                                                        + (fields.size() == MOST_FIELDS ? ", and perhaps more" : "");
        return verb + " " + target + ": " + outcome;
    }
}
