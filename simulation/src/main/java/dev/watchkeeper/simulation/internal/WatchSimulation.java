package dev.watchkeeper.simulation.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.InformerOptions;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.reflector.ListWatcher;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.informer.internal.storage.Provenance;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.store.internal.Checkpoints;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The reflector, delivery and checkpoints against a model of list and watch. The two arguments wrap the informer's view
 * of the server and of the store, so that a test can put a fault into it.
 */
public record WatchSimulation(UnaryOperator<ListWatcher> server, UnaryOperator<StateStore> store)
        implements Simulation<WatchSimulation.Action> {
    private static final Duration STALL_TIMEOUT = Duration.ofSeconds(40);
    private static final int LONGEST_FAULT = 240;

    /** Enough for the longest backoff, a stall and a relist. */
    private static final int SECONDS_TO_HEAL = 180;

    public enum Action {
        PUT,
        DELETE,
        WRITE_OTHER_KINDS,
        LAG,
        COMPACT,
        REFILL_CACHE,
        RESTART_SERVER,
        CUT,
        STALL,
        THROTTLE,
        RESTORE,
        CRASH,
        FAIL_STORE,
        FAIL_HANDLER
    }

    enum Mode {
        DURABLE,
        EVERY_CHANGE,
        WARM_START
    }

    record Setting(Mode mode, boolean watchCache, boolean bookmarks) {
        static Setting of(long seed) {
            var random = new SplittableRandom(seed * 31);
            return new Setting(
                    random.nextBoolean() ? Mode.DURABLE : random.nextBoolean() ? Mode.EVERY_CHANGE : Mode.WARM_START,
                    random.nextInt(4) > 0,
                    random.nextBoolean());
        }
    }

    public WatchSimulation() {
        this(UnaryOperator.identity(), UnaryOperator.identity());
    }

    @Override
    public List<Step<Action>> history(long seed) {
        return Simulation.randomHistory(
                seed,
                List.of(Action.PUT, Action.PUT, Action.PUT, Action.DELETE, Action.DELETE, Action.WRITE_OTHER_KINDS),
                List.copyOf(EnumSet.range(Action.LAG, Action.FAIL_HANDLER)),
                70,
                LONGEST_FAULT);
    }

    @Override
    public String setting(long seed) {
        return Setting.of(seed).toString();
    }

    @Override
    public Optional<String> play(long seed, List<Step<Action>> history) {
        return new Run(this, seed, Setting.of(seed)).play(history);
    }

    /** One history under way. */
    static final class Run {
        private final WatchSimulation wrappers;
        private final Setting setting;
        private final World world;
        private final ModelEtcd etcd;
        private final ModelStore store;
        final ModelApiServers servers;
        Subscriber subscriber;
        private SimulatedProcess process;
        private @Nullable InformerHandle<ConfigMap> informer;
        private long handlerFailsUntil;

        Run(WatchSimulation wrappers, long seed, Setting setting) {
            this.wrappers = wrappers;
            this.setting = setting;
            world = new World(seed);
            etcd = new ModelEtcd(world);
            store = new ModelStore(world);
            servers = new ModelApiServers(world, etcd, setting.watchCache(), setting.bookmarks(), STALL_TIMEOUT);
            subscriber = new Subscriber(etcd, servers);
            process = new SimulatedProcess(world, 1);
        }

        Optional<String> play(List<Step<Action>> history) {
            start(process);
            history.forEach(step -> world.at(World.millis(step.atMillis()), () -> take(step)));
            long calm = history.stream()
                    .mapToLong(step -> World.millis(step.atMillis()) + World.seconds(step.seconds()))
                    .max()
                    .orElse(0);
            // Judged from inside, as a watch is always under way.
            world.at(calm + World.seconds(SECONDS_TO_HEAL), () -> {
                judge().ifPresent(world::violated);
                process.kill();
            });
            world.runUntil(Long.MAX_VALUE);
            return world.violation();
        }

        private Optional<String> judge() {
            return requireNonNull(informer)
                    .trouble()
                    .map(trouble -> "the informer has not healed: " + trouble.cause())
                    .or(subscriber::firstLoss)
                    .or(subscriber::falseBelief);
        }

        private void take(Step<Action> step) {
            long nanos = World.seconds(step.seconds());
            switch (step.action()) {
                case PUT -> etcd.put("o" + step.subject());
                case DELETE -> etcd.delete("o" + step.subject());
                case WRITE_OTHER_KINDS -> etcd.writeOtherKinds(step.seconds());
                case LAG -> servers.lag(step.subject(), nanos);
                case COMPACT -> etcd.compact();
                case REFILL_CACHE -> servers.refillCache(step.subject());
                case RESTART_SERVER -> servers.restart(step.subject(), nanos);
                case CUT -> servers.cutConnections();
                case STALL -> servers.stall(nanos);
                case THROTTLE -> servers.throttle(nanos);
                case RESTORE -> servers.restoreEtcd(1 + step.subject() * 3, World.seconds(5) + nanos);
                case CRASH -> crash(nanos);
                case FAIL_STORE -> store.fail(nanos);
                case FAIL_HANDLER -> handlerFailsUntil = setting.mode() == Mode.DURABLE ? world.now() + nanos : 0;
            }
        }

        private void crash(long downNanos) {
            process.kill();
            var next = new SimulatedProcess(world, 1);
            process = next;
            servers.informerRestarted();
            if (setting.mode() == Mode.DURABLE) {
                subscriber.restarted();
            } else {
                subscriber = new Subscriber(etcd, servers);
            }
            world.at(world.now() + downNanos, () -> start(next));
        }

        private void start(SimulatedProcess started) {
            if (!started.isAlive()) {
                return;
            }
            Consumer<StateException> refusal =
                    cause -> world.violated("the stored state was refused: " + cause.getMessage());
            var checkpoints = new Checkpoints(
                    wrappers.store().apply(store.connect()),
                    spec -> new Provenance("cluster", "", "watch"),
                    false,
                    started,
                    refusal);
            var registry = new InformerRegistry(new InformerOptions(
                    (spec, namespace) -> wrappers.server().apply(servers.connect(started)),
                    JsonCodec.standard(),
                    started,
                    STALL_TIMEOUT,
                    Namespaces.all(),
                    checkpoints,
                    refusal,
                    new Claims(new Partitioning.Solo(), started.clock())));
            informer = new InformerHandle<>(registry, Watch.of(ConfigMap.class));
            Delivery delivery = switch (setting.mode()) {
                case DURABLE -> Delivery.durable("simulated");
                case EVERY_CHANGE -> Delivery.everyChange();
                case WARM_START -> Delivery.coalesced();
            };
            informer.subscribe((DeliverySpec) delivery, change -> {
                if (world.now() < handlerFailsUntil) {
                    throw new IOException("the handler is down");
                }
                subscriber.hear(change);
            });
            registry.lead(Permit.ALWAYS);
            registry.start();
        }
    }
}
