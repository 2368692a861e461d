package dev.watchkeeper.leader.internal;

import dev.watchkeeper.runtime.internal.Text;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Where this process stands in an election, or among the shards.
 *
 * @param others the identity of whoever else holds each shard, as last seen
 * @param unheld shards on which no work can start, as far as this process knows
 * @param lost whether its last claim lapsed, as opposed to being handed over
 * @param failure why the last turn failed, if it did
 */
public record Standing(
        String election,
        String identity,
        int shards,
        List<Integer> held,
        Map<Integer, String> others,
        List<Integer> unheld,
        boolean lost,
        @Nullable String failure) {
    public String describe() {
        String leader = held.contains(0)
                ? "this process leads"
                : others.containsKey(0) ? Text.line(others.get(0), 300) + " leads" : "no leader is known";
        String state = shards > 1 && !held.isEmpty()
                ? "holds " + held.size() + " of " + shards + " shards (" + ranges(held) + "); " + leader
                : !held.isEmpty() ? "leads" : (lost ? "has lost its Lease; " : "is a standby; ") + leader;
        return state
                + (shards > 1 && !unheld.isEmpty() ? "; nobody holds " + ranges(unheld) : "")
                + (failure == null ? "" : "; the Leases cannot be read or written: " + failure);
    }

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
