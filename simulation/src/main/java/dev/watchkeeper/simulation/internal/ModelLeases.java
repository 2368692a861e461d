package dev.watchkeeper.simulation.internal;

import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.leader.internal.LeaseRecord;
import dev.watchkeeper.leader.internal.LeaseStore;
import dev.watchkeeper.transport.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Leases with compare-and-swap, over a network that may delay a request past its timeout, fail it, or lose its answer.
 */
final class ModelLeases {
    private final World world;
    private final ElectionSpec election;
    private final Map<String, LeaseRecord> leases = new TreeMap<>();
    private long version;

    ModelLeases(World world, ElectionSpec election) {
        this.world = world;
        this.election = election;
    }

    /** Until when each fault strikes one replica's requests. */
    static final class Network {
        long slowUntil;
        long failingUntil;
        long losingUntil;
    }

    LeaseStore connect(SimulatedProcess process, Network network) {
        return new Connection(process, network);
    }

    private void requireUnchanged(LeaseRecord read) {
        LeaseRecord stored = leases.get(read.name());
        if (stored == null ? read.exists() : !stored.version().equals(read.version())) {
            throw new ApiException(stored == null ? 404 : 409, "", "the Lease has changed", Duration.ZERO);
        }
    }

    private final class Connection implements LeaseStore {
        private final SimulatedProcess process;
        private final Network network;

        Connection(SimulatedProcess process, Network network) {
            this.process = process;
            this.network = network;
        }

        @Override
        public LeaseRecord get(String name, LeaseRecord.Role role) {
            return request(false, () -> leases.getOrDefault(name, LeaseRecord.absent(name, role)));
        }

        @Override
        public List<LeaseRecord> list() {
            return request(
                    false,
                    () -> leases.values().stream()
                            .filter(lease -> lease.role() != LeaseRecord.Role.LEADER)
                            .toList());
        }

        @Override
        public void put(LeaseRecord read, String holder) {
            request(true, () -> {
                requireUnchanged(read);
                String next = Long.toString(++version);
                leases.put(
                        read.name(),
                        new LeaseRecord(
                                read.name(),
                                read.role(),
                                next,
                                holder,
                                holder.isEmpty() ? 1 : election.leaseDuration().toSeconds(),
                                next,
                                ""));
                return true;
            });
        }

        @Override
        public void delete(LeaseRecord read) {
            request(true, () -> {
                requireUnchanged(read);
                return leases.remove(read.name()) != null;
            });
        }

        /** A request that has timed out is still on its way. */
        private <V> V request(boolean write, Supplier<V> effect) {
            if (!process.isAlive()) {
                throw new ApiException(0, "", "the process is dead", Duration.ZERO);
            }
            boolean fails = write && world.now() < network.failingUntil && world.random.nextInt(4) > 0;
            boolean lost = world.now() < network.losingUntil && world.random.nextInt(3) == 0;
            var answer = new CompletableFuture<Supplier<V>>();
            world.at(world.now() + latency(write), () -> {
                Supplier<V> outcome =
                        fails ? refusal(new ApiException(500, "", "etcd is unwell", Duration.ZERO)) : attempt(effect);
                world.at(
                        world.now() + latency(false),
                        () -> answer.complete(
                                lost ? refusal(new ApiException(0, "", "connection reset", Duration.ZERO)) : outcome));
            });
            process.blockUntil(world.now() + election.renewDeadline().toNanos() / 2, answer::isDone);
            return (answer.isDone() && process.isAlive()
                            ? answer.join()
                            : this.<V>refusal(new ApiException(0, "Stalled", "timed out", Duration.ZERO)))
                    .get();
        }

        private <V> Supplier<V> attempt(Supplier<V> effect) {
            try {
                V result = effect.get();
                return () -> result;
            } catch (ApiException e) {
                return refusal(e);
            }
        }

        private <V> Supplier<V> refusal(ApiException failure) {
            return () -> {
                throw failure;
            };
        }

        private long latency(boolean write) {
            boolean slow = world.now() < network.slowUntil && world.random.nextInt(write ? 2 : 6) == 0;
            return World.millis(1 + world.random.nextInt(!slow ? 15 : write ? 40_000 : 6000));
        }
    }
}
