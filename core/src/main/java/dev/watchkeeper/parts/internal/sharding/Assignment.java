package dev.watchkeeper.parts.internal.sharding;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;

/** Which replica should have which shard: a pure function, so all who see the same replicas agree. */
final class Assignment {
    private record Bid(int shard, String replica, long weight) {}

    private Assignment() {}

    /**
     * Rendezvous hashing with a cap on each replica's share: a change of replicas moves little, and shares stay even.
     */
    static Map<Integer, String> of(int shards, Collection<String> replicas) {
        int cap = (shards + replicas.size() - 1) / Math.max(1, replicas.size());
        Map<Integer, String> owners = new HashMap<>();
        Map<String, Integer> load = new HashMap<>();
        IntStream.range(0, shards)
                .boxed()
                .flatMap(shard -> replicas.stream()
                        .map(replica -> new Bid(
                                shard,
                                replica,
                                UUID.nameUUIDFromBytes((replica + "/" + shard).getBytes(UTF_8))
                                        .getMostSignificantBits())))
                .sorted(Comparator.comparingLong(Bid::weight)
                        .thenComparing(Bid::replica)
                        .thenComparingInt(Bid::shard))
                .forEachOrdered(bid -> {
                    if (!owners.containsKey(bid.shard()) && load.getOrDefault(bid.replica(), 0) < cap) {
                        owners.put(bid.shard(), bid.replica());
                        load.merge(bid.replica(), 1, Integer::sum);
                    }
                });
        return owners;
    }
}
