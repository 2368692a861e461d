package dev.watchkeeper.simulation.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.leader.Election;
import dev.watchkeeper.leader.internal.Coordinator;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.leader.internal.Elector;
import dev.watchkeeper.leader.internal.LeaseStore;
import dev.watchkeeper.parts.internal.sharding.Sharder;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.shard.internal.ShardClaim;
import java.time.Duration;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Election and sharding against a model of Leases. No shard ever has two valid holders, and every shard has one soon
 * after the faults end. The argument wraps each replica's view of the Leases, so that a test can put a fault into it.
 */
public record LeaseSimulation(UnaryOperator<LeaseStore> leases) implements Simulation<LeaseSimulation.Action> {
    private static final ElectionSpec ELECTION = (ElectionSpec) Election.named("simulated");
    private static final int REPLICAS = 4;
    private static final int SHARDS = 6;

    /** Clocks run up to this much fast or slow. The default timing bears a fifth. */
    private static final double DRIFT = 0.15;

    /** A write may land 40 s late, a member that it makes has to expire, and then its shards do. */
    private static final int SECONDS_TO_HEAL = 100;

    public enum Action {
        START,
        STOP,
        CRASH,
        PAUSE,
        SLOW,
        FAIL_WRITES,
        LOSE_ANSWERS
    }

    public LeaseSimulation() {
        this(UnaryOperator.identity());
    }

    @Override
    public List<Step<Action>> history(long seed) {
        return Simulation.randomHistory(
                seed,
                List.of(Action.START, Action.START),
                List.copyOf(EnumSet.range(Action.STOP, Action.LOSE_ANSWERS)),
                15,
                45);
    }

    @Override
    public String setting(long seed) {
        return shards(seed) == 1 ? "election" : "sharding";
    }

    private static int shards(long seed) {
        return seed % 3 == 0 ? 1 : SHARDS;
    }

    @Override
    public Optional<String> play(long seed, List<Step<Action>> history) {
        return new Run(leases, seed).play(history);
    }

    private static final class Run {
        private final UnaryOperator<LeaseStore> wrapper;
        private final World world;
        private final int shards;
        private final ModelLeases leases;
        private final Map<Integer, Replica> running = new TreeMap<>();

        /** Claims whose work has not stopped, also of replicas that are shutting down. */
        private final Map<ShardClaim, Replica> working = new LinkedHashMap<>();

        private int started;

        Run(UnaryOperator<LeaseStore> wrapper, long seed) {
            this.wrapper = wrapper;
            world = new World(seed);
            shards = shards(seed);
            leases = new ModelLeases(world, ELECTION);
        }

        Optional<String> play(List<Step<Action>> history) {
            start(0);
            start(1);
            history.forEach(step -> world.at(World.millis(step.atMillis()), () -> take(step)));
            long calm = history.stream()
                    .mapToLong(step -> World.millis(step.atMillis()) + World.seconds(step.seconds()))
                    .max()
                    .orElse(0);
            world.at(calm + 1, () -> start(0));
            world.at(calm + World.seconds(SECONDS_TO_HEAL), () -> {
                IntStream.range(0, shards)
                        .filter(shard ->
                                working.keySet().stream().noneMatch(claim -> claim.shard() == shard && claim.holds()))
                        .forEach(shard -> world.violated(
                                "shard " + shard + " has no holder " + SECONDS_TO_HEAL + " s after the last fault"));
                running.values().forEach(Replica::die);
            });
            world.runUntil(Long.MAX_VALUE);
            return world.violation();
        }

        private void start(int slot) {
            running.computeIfAbsent(slot % REPLICAS, unused -> new Replica("replica-" + ++started));
        }

        private void take(Step<Action> step) {
            Replica replica = running.get(step.subject());
            if (replica == null) {
                if (step.action() == Action.START) {
                    start(step.subject());
                }
                return;
            }
            long until = world.now() + World.seconds(step.seconds());
            switch (step.action()) {
                case START -> {}
                case STOP -> requireNonNull(running.remove(step.subject())).stop();
                case CRASH -> requireNonNull(running.remove(step.subject())).die();
                case PAUSE -> replica.process.pause(World.seconds(step.seconds()));
                case SLOW -> replica.network.slowUntil = until;
                case FAIL_WRITES -> replica.network.failingUntil = until;
                case LOSE_ANSWERS -> replica.network.losingUntil = until;
            }
        }

        private final class Replica implements Claims.Listener {
            final String name;
            final SimulatedProcess process = new SimulatedProcess(world, world.random.nextDouble(1 - DRIFT, 1 + DRIFT));
            final ModelLeases.Network network = new ModelLeases.Network();
            final Coordinator coordinator;

            Replica(String name) {
                this.name = name;
                var claims =
                        new Claims(shards == 1 ? new Partitioning.Elected() : new Partitioning.ByKey(shards), process);
                claims.addListener(this);
                coordinator = new Coordinator(
                        wrapper.apply(leases.connect(process, network)),
                        (ElectionSpec) ELECTION.withIdentity(name),
                        claims,
                        process,
                        claims.partitioning().shards() > 1 ? Sharder::new : Elector::new);
                coordinator.start();
            }

            /** Work that is still stopping counts, for as long as its lease would let it write. */
            @Override
            public void acquired(ShardClaim claim) {
                if (!process.isAlive()) {
                    return;
                }
                working.forEach((other, holder) -> {
                    if (other.shard() == claim.shard()
                            && claim.holds()
                            && other.lease().holds()) {
                        world.violated(name + " took shard " + claim.shard() + " while " + holder.name + " held it");
                    }
                });
                working.put(claim, this);
            }

            @Override
            public CompletableFuture<?> lost(ShardClaim claim) {
                var stopped = new CompletableFuture<Boolean>();
                var unused = process.schedule(Duration.ofMillis(world.random.nextInt(3000)), () -> {
                    working.remove(claim);
                    stopped.complete(true);
                });
                return stopped;
            }

            void stop() {
                process.execute(() -> {
                    coordinator.stop(true, Deadline.after(process, Duration.ofSeconds(10)));
                    die();
                });
            }

            void die() {
                process.kill();
                working.values().removeIf(this::equals);
            }
        }
    }
}
