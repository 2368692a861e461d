package dev.watchkeeper.leader.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;

/** Which member should have which shard: a pure function, so every replica that sees the same members agrees. */
final class Assignment {
    private record Bid(int shard, String member, long weight) {}

    private Assignment() {}

    /** Rendezvous hashing with a cap on each member's share: a change of members moves little, and shares stay even. */
    static Map<Integer, String> of(int shards, Collection<String> members) {
        int cap = (shards + members.size() - 1) / Math.max(1, members.size());
        Map<Integer, String> owners = new HashMap<>();
        Map<String, Integer> load = new HashMap<>();
        IntStream.range(0, shards)
                .boxed()
                .flatMap(shard -> members.stream()
                        .map(member -> new Bid(
                                shard,
                                member,
                                UUID.nameUUIDFromBytes((member + "/" + shard).getBytes(UTF_8))
                                        .getMostSignificantBits())))
                .sorted(Comparator.comparingLong(Bid::weight)
                        .thenComparing(Bid::member)
                        .thenComparingInt(Bid::shard))
                .forEachOrdered(bid -> {
                    if (!owners.containsKey(bid.shard()) && load.getOrDefault(bid.member(), 0) < cap) {
                        owners.put(bid.shard(), bid.member());
                        load.merge(bid.member(), 1, Integer::sum);
                    }
                });
        return owners;
    }
}
