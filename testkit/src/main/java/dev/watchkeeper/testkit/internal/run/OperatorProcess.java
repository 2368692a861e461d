package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.internal.ControllerDriver;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.client.Config;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import tools.jackson.databind.node.ObjectNode;

/**
 * One life of the operator: a manager whose watches come from the {@link Mirror}, and whose writes can be disturbed.
 */
final class OperatorProcess implements Transport {
    /** Unwinds a reconcile without letting a {@code catch (Exception)} act for a process that has died. */
    static final class Crashed extends Error {
        private static final long serialVersionUID = 1L;

        Crashed() {
            super("the operator has crashed", null, false, false);
        }
    }

    private final Mirror mirror;
    private final HurriedScheduler threads;
    private final Function<Request, Call> writes;
    private final List<MirroredWatch> watches = new CopyOnWriteArrayList<>();

    private final Queue<ReconcileRecord> records = new ConcurrentLinkedQueue<>();
    private final AtomicInteger warnings = new AtomicInteger();
    private final Manager manager;
    private volatile Predicate<String> held = plural -> false;
    private volatile boolean dead;

    OperatorProcess(Setup setup, Mirror mirror, Config config, Function<Request, Call> writes) {
        this.mirror = mirror;
        this.writes = writes;
        threads = new HurriedScheduler(mirror);
        var embedding = new Embedding() {
            @Override
            public Transport transport(Cluster cluster, Scheduler scheduler) {
                return OperatorProcess.this;
            }

            @Override
            public Transport toMember(Cluster cluster, Scheduler scheduler) {
                return uncounted(new HttpTransport(cluster, scheduler));
            }

            @Override
            public Scheduler scheduler() {
                return threads;
            }

            @Override
            public Permit life() {
                return () -> dead ? Refusal.LEASE_LOST : null;
            }
        };
        manager = Internals.embed(Manager.builder(), embedding)
                .cluster(setup.options.apply(Cluster.of(config)).withStallTimeout(Duration.ofHours(1)))
                .namespaces(Namespaces.of(config.getNamespace()))
                .metrics(new CompositeMeterRegistry())
                .workers(1)
                .shutdownTimeout(Duration.ofMillis(1))
                .build();
    }

    private Transport uncounted(Transport wire) {
        return new Transport() {
            @Override
            public Call send(Request request) {
                if (threads.isReflector()) {
                    threads.leaveOut();
                }
                return wire.send(request);
            }

            @Override
            public void close() {
                wire.close();
            }
        };
    }

    /** Whether it may be about to hear from another cluster. */
    boolean watchesMembers() {
        return threads.hasLeftOutAny();
    }

    void start(Consumer<Manager> operator) {
        operator.accept(manager);
        controllers().forEach(controller -> controller.onRecord(records::add));
        mirror.onChange(threads::signal);
        manager.start();
    }

    List<RunningController<?>> controllers() {
        return Internals.of(manager).kernel.controllers().all();
    }

    Collection<ReconcileRecord> records() {
        return records;
    }

    int warnings() {
        return warnings.get();
    }

    List<String> problems() {
        return manager.problems();
    }

    Set<String> watched() {
        return watches.stream().map(MirroredWatch::plural).collect(Collectors.toCollection(TreeSet::new));
    }

    @Override
    public Call send(Request request) {
        request.guard().run();
        ApiPath path = ApiPath.of(request.path());
        if (dead && !threads.isReflector()) {
            throw new Crashed();
        }
        if (path != null && path.plural().equals("events") && !request.method().equals("GET")) {
            if (request.body() != null
                    && Json.tree(request.body().bytes())
                            .path("type")
                            .asString("")
                            .equals("Warning")) {
                warnings.incrementAndGet();
            }
            return new Mirror.Answer(201, "{\"metadata\":{\"name\":\"unrecorded\"}}".getBytes(UTF_8));
        }
        return Mirror.call(() -> path != null && threads.isReflector()
                ? mirrored(path)
                : request.method().equals("GET") || request.path().contains("dryRun")
                        ? mirror.send(request)
                        : writes.apply(request));
    }

    private Call mirrored(ApiPath path) {
        Mirror.Feed feed = mirror.follow(path);
        synchronized (mirror) {
            mirror.awaitCurrent();
            if (!path.query().text("watch").isEmpty()) {
                var watch = new MirroredWatch(mirror, feed, path, threads, () -> dead || held.test(path.plural()));
                watches.add(watch);
                return watch;
            }
            ObjectNode list = Json.object();
            list.putObject("metadata").put("resourceVersion", Long.toString(feed.version));
            list.putArray("items")
                    .addAll(feed.objects.values().stream()
                            .filter(path.selection())
                            .toList());
            return new Mirror.Answer(200, Json.bytes(list));
        }
    }

    void hold(Predicate<String> plurals) {
        held = plurals;
    }

    /**
     * With {@code missed}, what was held back is never delivered, and the informers list again. All have done so before
     * any reconcile hears of it, or a run would depend on which was quicker.
     */
    void release(boolean missed) {
        Runnable letGo = () -> {
            watches.stream()
                    .filter(watch -> missed && held.test(watch.plural()))
                    .forEach(MirroredWatch::expire);
            held = plural -> false;
            threads.signal();
        };
        if (missed) {
            threads.beforeAnyHandler(letGo);
        } else {
            letGo.run();
        }
    }

    Crashed crash() {
        dead = true;
        return new Crashed();
    }

    boolean isDead() {
        return dead;
    }

    /**
     * Work passes from the mirror to a thread to a queue and back, so all must be at rest with nothing run in between.
     */
    boolean isIdle() {
        long changes = mirror.changeCount();
        OptionalLong before = threads.restingAt();
        return before.isPresent()
                && controllers().stream().map(ControllerDriver::new).allMatch(ControllerDriver::isIdle)
                && mirror.isCurrent()
                && threads.restingAt().equals(before)
                && mirror.changeCount() == changes;
    }

    /** As if a few minutes had passed. */
    void hurry() {
        controllers().stream().map(ControllerDriver::new).forEach(ControllerDriver::hurry);
        threads.hurry();
    }

    void reconcileAll() {
        controllers().forEach(controller -> controller.view().keys(key -> true).forEach(controller::trigger));
    }

    void stop() {
        dead = true;
        manager.close();
    }
}
