package dev.watchkeeper.ownership.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** How replicas divide the keys. Every replica, of every release, must compute the same shards and names. */
public sealed interface Partitioning {
    int SHARDS = 64;

    /** One process, which claims everything for good. */
    record Solo() implements Partitioning {}

    /** One leader has everything. */
    record Elected() implements Partitioning {}

    /** Keys are spread over replicas that each cache everything. */
    record ByKey(int shards) implements Partitioning {}

    /** Namespaces are spread over replicas that each cache their own. */
    record ByNamespace(int shards) implements Partitioning {}

    default int shards() {
        return 1;
    }

    /** Whether claims come from Leases. */
    default boolean isContested() {
        return !(this instanceof Solo);
    }

    default boolean dividesCaches() {
        return this instanceof ByNamespace;
    }

    default int shardOf(String namespace, String name) {
        if (shards() == 1) {
            return 0;
        }
        if (dividesCaches() && !namespace.isEmpty()) {
            return shardOfNamespace(namespace) % shards();
        }
        var crc = new CRC32C();
        crc.update((namespace + "/" + name).getBytes(UTF_8));
        return (int) (((crc.getValue() * 0x9E3779B97F4A7C15L) >>> 33) % shards());
    }

    /**
     * The hash is FNV-1a, by which Kubernetes 1.36 can filter. Its top bits hardly depend on a name's last two
     * characters, so they would put {@code team-01} to {@code team-99} in one or two shards. These bits are the lowest
     * that the last character reaches at full strength.
     */
    static int shardOfNamespace(String namespace) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < namespace.length(); i++) {
            hash = (hash ^ namespace.charAt(i)) * 0x100000001b3L;
        }
        return (int) (hash >>> 40) & (SHARDS - 1);
    }

    /** What follows a controller's name in that of a shard's ledger. */
    default String ledger(int shard) {
        return shards() == 1 ? "" : "/" + (dividesCaches() ? SHARDS + shard : shard);
    }

    /** The same for all the ledgers that the other modes keep. */
    default List<String> otherLedgers() {
        return Stream.of(new Elected(), new ByKey(SHARDS), new ByNamespace(SHARDS))
                .filter(other ->
                        other.shards() == 1 ? shards() > 1 : !other.getClass().equals(getClass()))
                .flatMap(other -> IntStream.range(0, other.shards()).mapToObj(other::ledger))
                .toList();
    }
}
