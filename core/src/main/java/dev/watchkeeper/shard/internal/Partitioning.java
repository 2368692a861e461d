package dev.watchkeeper.shard.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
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
    record ByNamespace(int shards) implements Partitioning {
        @Override
        public int shardOf(String namespace, String name) {
            return namespace.isEmpty() ? Partitioning.super.shardOf("", name) : shardOfNamespace(namespace) % shards;
        }

        @Override
        public long cachedWith(Collection<Integer> held) {
            return IntStream.range(0, SHARDS)
                    .filter(bit -> held.contains(bit % shards))
                    .mapToLong(bit -> 1L << bit)
                    .sum();
        }

        @Override
        public String ledger(int shard) {
            return "/" + (SHARDS + shard);
        }

        @Override
        public String modeHolder(String election) {
            return election + "-divided";
        }

        @Override
        public String replicaPrefix(String election) {
            return election + "-divided-";
        }

        /** Replicas that start together would otherwise each load everything, only to hand most of it on. */
        @Override
        public int turnsBeforeClaiming() {
            return 2;
        }
    }

    default int shards() {
        return 1;
    }

    /** Whether claims come from Leases. */
    default boolean isContested() {
        return !(this instanceof Solo);
    }

    /** The namespaces that the holder of some shards caches, with a bit for each {@link #shardOfNamespace}. */
    default long cachedWith(Collection<Integer> held) {
        return -1;
    }

    /** What has no namespace is always cached. */
    static boolean includes(long cached, String namespace) {
        return cached == -1 || namespace.isEmpty() || (cached & (1L << shardOfNamespace(namespace))) != 0;
    }

    default boolean dividesCaches() {
        return this instanceof ByNamespace;
    }

    /** The name under which sharded replicas hold the election's Lease together. */
    default String modeHolder(String election) {
        return election + "-sharded";
    }

    /** How the name of a sharded replica's Lease begins. It tells the mode, as a shard means other keys in each. */
    default String replicaPrefix(String election) {
        return election + "-member-";
    }

    default int turnsBeforeClaiming() {
        return 0;
    }

    default int shardOf(String namespace, String name) {
        if (shards() == 1) {
            return 0;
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
        return shards() == 1 ? "" : "/" + shard;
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
