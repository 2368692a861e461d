package dev.watchkeeper.simulation.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.internal.reflector.ListWatcher;
import dev.watchkeeper.leader.internal.LeaseRecord;
import dev.watchkeeper.leader.internal.LeaseStore;
import dev.watchkeeper.simulation.internal.controllers.ControllerSimulation;
import dev.watchkeeper.transport.internal.WatchStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SimulationTest {
    @Test
    void everyChangeIsDeliveredInferredOrInsideAGap() {
        assertThat(new WatchSimulation().search(1, 2000)).isEmpty();
    }

    @Test
    void noShardHasTwoHoldersAndEachSoonHasOne() {
        assertThat(new LeaseSimulation().search(1, 600)).isEmpty();
    }

    @Test
    void controllersDestroyOnlyWhatIsTheirsAndConverge() {
        var simulation = new ControllerSimulation();
        assertThat(simulation.search(1, 60)).isEmpty();
        assertThat(simulation.coverage(1, 1000)).matches("(\\d+) of \\1 pairs.*");
    }

    @Test
    void aWitnessIsMadeAgainThoughTheAnswerToItsDryRunIsLost() {
        assertThat(new ControllerSimulation().search(6797, 1)).isEmpty();
    }

    @Test
    void aControllerThatHasClosedIsNotResyncedForItsLeases() {
        assertThat(new ControllerSimulation().search(17425, 1)).isEmpty();
    }

    @Test
    void theReceiptOfAPausedOwnerThatWentWhileNobodyHeldItsShardIsWithdrawn() {
        assertThat(new ControllerSimulation().search(48392, 1)).isEmpty();
    }

    @Test
    void aTerminatingWitnessIsLetGoWhenItsOwnerGoesOutsideTheSelector() {
        assertThat(new ControllerSimulation().search(91227, 1)).isEmpty();
    }

    @Test
    void aQuietKindCostsItsRenewalsAndOneComparisonForEachCompaction() {
        List<Step<WatchSimulation.Action>> day =
                new ArrayList<>(List.of(new Step<>(1000, WatchSimulation.Action.PUT, 0, 0)));
        int compactions = 288;
        for (int i = 1; i <= compactions; i++) {
            day.add(new Step<>(i * 300_000L, WatchSimulation.Action.WRITE_OTHER_KINDS, 0, 50));
            day.add(new Step<>(i * 300_000L, WatchSimulation.Action.COMPACT, 0, 0));
        }
        var events = new WatchSimulation.Run(
                new WatchSimulation(), 1, new WatchSimulation.Setting(WatchSimulation.Mode.DURABLE, false, false));
        assertThat(events.play(day)).isEmpty();
        assertThat(events.subscriber.gaps()).isZero();
        assertThat(events.servers.otherRequests).isBetween(compactions, compactions * 3 / 2);
        assertThat(events.servers.watches).isGreaterThan(compactions * 10);
    }

    /** Moves to a list's version after a watch without news, as release 7bcdf7f did. */
    @Test
    void itCatchesAVersionThatNoWatchDelivered() {
        var simulation = new WatchSimulation(
                real -> intercept(ListWatcher.class, real, "watch", arguments -> {
                    String current = real.currentVersion();
                    var events = (ListWatcher.Events) arguments[2];
                    var quiet = new AtomicBoolean(true);
                    real.watch((String) arguments[0], (long) arguments[1], (type, object) -> {
                        quiet.set(false);
                        return events.accept(type, object);
                    });
                    if (quiet.get()) {
                        events.accept(WatchStream.Type.BOOKMARK, ModelApiServers.bookmark(Long.parseLong(current)));
                    }
                }),
                UnaryOperator.identity());
        Predicate<Step<WatchSimulation.Action>> onlyLag =
                step -> step.action().compareTo(WatchSimulation.Action.LAG) <= 0;
        assertThat(LongStream.range(1, 500)
                        .mapToObj(seed -> simulation.play(
                                seed,
                                simulation.history(seed).stream()
                                        .filter(onlyLag)
                                        .toList()))
                        .flatMap(Optional::stream))
                .anyMatch(violation -> violation.contains("neither delivered"));
    }

    @Test
    void itCatchesACheckpointThatForgetsWhatWasOfferedAndShortensTheHistory() {
        var simulation = new WatchSimulation(UnaryOperator.identity(), real -> (name, takeOver) -> {
            StateStore.Checkpoint checkpoint = real.open(name, takeOver);
            return intercept(StateStore.Checkpoint.class, checkpoint, "commit", arguments -> {
                Map<String, byte[]> kept = new HashMap<>();
                ((Map<?, ?>) arguments[0]).forEach((key, value) -> kept.put((String) key, (byte[]) value));
                kept.keySet().removeIf(key -> key.startsWith("offered/"));
                checkpoint.commit(kept, (int) arguments[1]);
            });
        });
        String report = simulation.search(1, 20_000).orElseThrow();
        assertThat(report).contains("DURABLE", "CRASH");
        assertThat(report.lines().count()).isLessThan(20);
        assertThat(simulation.search(Long.parseLong(report.split(" ", -1)[1]), 1))
                .as("a replay")
                .contains(report);
    }

    @Test
    void itCatchesALeaseThatIsWrittenWithoutItsVersion() {
        var simulation = new LeaseSimulation(real -> intercept(LeaseStore.class, real, "put", arguments -> {
            var read = (LeaseRecord) arguments[0];
            real.put(real.get(read.name(), read.role()), (String) arguments[1]);
        }));
        assertThat(simulation.search(1, 2000).orElseThrow()).contains("held it");
    }

    private interface Replacement {
        void run(Object[] arguments) throws IOException;
    }

    /** The real thing, with one void method replaced. */
    private static <T> T intercept(Class<T> type, T real, String method, Replacement replacement) {
        return type.cast(java.lang.reflect.Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, called, arguments) -> {
                    if (called.getName().equals(method)) {
                        replacement.run(arguments);
                        return null;
                    }
                    try {
                        return called.invoke(real, arguments);
                    } catch (java.lang.reflect.InvocationTargetException e) {
                        throw e.getCause();
                    }
                }));
    }

    @Test
    void aShutdownWaitsForAHandOverThatHadAlreadyBegun() {
        assertThat(new LeaseSimulation().search(13145, 1)).isEmpty();
    }
}
