package dev.watchkeeper.parts.internal.page;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.leader.internal.Standing;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.runtime.internal.Text;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What this replica cannot answer for, and how to reach the one that can. A port-forward picks any of them. */
final class Replicas {
    private final Optional<Standing> standing;
    private final String namespace;
    private final int port;

    Replicas(Findings findings, int port) {
        standing = findings.health.standing();
        namespace = findings.health.clusters().stream()
                .filter(cluster -> !cluster.isMember())
                .map(home -> home.cluster.namespace())
                .findFirst()
                .orElse("");
        this.port = port;
    }

    /** Empty without an election. */
    String self() {
        return standing.map(it -> "This is " + Text.line(it.identity(), 300) + ". In " + it.election()
                        + ", this process " + describe(it) + ".")
                .orElse("");
    }

    static String describe(Standing it) {
        String leader = it.held().contains(0)
                ? "this process leads"
                : it.others().containsKey(0) ? Text.line(it.others().get(0), 300) + " leads" : "no leader is known";
        String state = it.held().isEmpty()
                ? (it.lost() ? "has lost its Lease; " : "is a standby; ") + leader
                : it.shards() > 1
                        ? "holds " + it.held().size() + " of " + it.shards() + " shards (" + Standing.ranges(it.held())
                                + "); " + leader
                        : "leads";
        return state
                + (it.shards() > 1 && !it.unheld().isEmpty() ? "; nobody holds " + Standing.ranges(it.unheld()) : "")
                + it.trouble()
                        .map(found -> "; the Leases cannot be read or written: " + found.cause())
                        .orElse("");
    }

    /** A sentence for each other replica that works on objects; none if this one works on all. */
    List<String> others() {
        return standing.filter(it -> it.held().size() < it.shards())
                .map(it -> {
                    List<String> holders = it.others().entrySet().stream()
                            .filter(each -> !it.held().contains(each.getKey()))
                            .collect(Collectors.groupingBy(Map.Entry::getValue, TreeMap::new, Collectors.counting()))
                            .entrySet()
                            .stream()
                            .map(each -> reach(
                                    each.getKey(),
                                    it.shards() == 1
                                            ? "the Lease " + it.election()
                                            : each.getValue() + " of " + it.shards() + " shards"))
                            .toList();
                    return holders.isEmpty()
                            ? List.of("No replica is known to hold "
                                    + (it.shards() == 1 ? "the Lease " + it.election() : "the other shards") + ".")
                            : holders;
                })
                .orElse(List.of());
    }

    /** Empty if this replica holds the key. */
    String holderOf(ControllerView<?> controller, Key key) {
        int shard = controller.kernel().services.shardOf(key);
        return standing.filter(it -> !it.held().contains(shard))
                .map(it -> it.others().containsKey(shard)
                        ? reach(requireNonNull(it.others().get(shard)), key.toString())
                        : "No replica is known to hold " + key + ".")
                .orElse("");
    }

    /** Whoever can write a Lease chooses the identity, so only a Pod's name goes into a command that will be pasted. */
    private String reach(String identity, String what) {
        String pod = identity.replaceFirst("_.*", "");
        return "The replica " + Text.line(identity, 300) + " holds " + what + "."
                + (pod.matches("[a-z0-9][a-z0-9.-]{0,252}")
                        ? " To reach it: kubectl -n " + namespace + " port-forward pod/" + pod + " " + port
                        : "");
    }
}
