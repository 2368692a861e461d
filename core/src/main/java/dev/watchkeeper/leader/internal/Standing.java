package dev.watchkeeper.leader.internal;

import dev.watchkeeper.runtime.internal.Trouble;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * Where this process stands in an election, or among the shards.
 *
 * @param others the identity of whoever else holds each shard, as last seen
 * @param unheld shards on which no work can start, as far as this process knows
 * @param lost whether its last claim lapsed, as opposed to being handed over
 * @param trouble why the last turn failed, if it did; a failed check if only the user can mend that
 */
public record Standing(
        String election,
        String identity,
        int shards,
        List<Integer> held,
        Map<Integer, String> others,
        List<Integer> unheld,
        boolean lost,
        Optional<Trouble> trouble) {
    /** Such as {@code 0-3, 7}. */
    public static String ranges(List<Integer> sorted) {
        var text = new StringJoiner(", ");
        int first = 0;
        for (int i = 0; i < sorted.size(); i++) {
            if (i + 1 == sorted.size() || sorted.get(i + 1) != sorted.get(i) + 1) {
                text.add(first == i ? String.valueOf(sorted.get(i)) : sorted.get(first) + "-" + sorted.get(i));
                first = i + 1;
            }
        }
        return text.toString();
    }

    /** For the line that the log begins with. */
    public String introduce() {
        return identity + (shards > 1 ? " joins the shards of " : " stands for the Lease ") + election;
    }
}
