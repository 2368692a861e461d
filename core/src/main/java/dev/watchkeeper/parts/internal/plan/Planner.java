package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.ControllerDriver;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.manager.internal.ClusterRuntime;
import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.manager.internal.RunningManager;
import dev.watchkeeper.parts.internal.member.MemberLinks;
import dev.watchkeeper.parts.internal.member.MemberRuntimes;
import dev.watchkeeper.parts.internal.sweep.Sweeps;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Partitioning;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Makes a manager's plan with a second manager, which has the same controllers and {@link #optionsFor other options}.
 */
public final class Planner {
    /** For caches that have stopped filling, and for a key to become ready once they are full. */
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** A planned object may be another controller's to reconcile, and so may its children. */
    private static final int MOST_PASSES = 10;

    private final RunningManager manager;
    private final MemberRuntimes members;
    private final ManagersClients originals;
    private final Client client;
    private final PlanReport report = new PlanReport();
    private final Set<List<Object>> done = new HashSet<>();

    /** {@code originals} are the clients of the first manager, which its reconcilers may hold. */
    public Planner(RunningManager manager, MemberRuntimes members, ManagersClients originals) {
        this.manager = manager;
        this.members = members;
        this.originals = originals;
        client = manager.services().clients().plain();
    }

    /** No election, no store and no listener, and every write is a dry run. */
    public static ManagerOptions optionsFor(ManagerOptions original, ManagersClients originals) {
        ManagerOptions options = original.copy();
        options.destinations = originals::nextDestination;
        options.startsControllers = false;
        options.planFormat = null;
        options.election = null;
        options.partitioning = new Partitioning.Solo();
        options.store = null;
        options.registry = new CompositeMeterRegistry();
        options.observations = null;
        options.listen = null;
        options.metricsListen = null;
        return options;
    }

    /** {@code unplannable} names the controllers that were left out, and {@code expected} the first one's members. */
    public PlanReport plan(List<String> unplannable, List<String> expected) throws InterruptedException {
        unplannable.forEach(name -> report.notPlanned(name, "the controller does not declare plannable()"));
        manager.announce(Optional::empty);
        originals.beginPlan(client);
        try {
            manager.start();
            awaitCaches();
            for (int pass = 0; pass < MOST_PASSES && reconcileNewKeys(); pass++) {}
        } finally {
            originals.endPlan(report);
        }
        for (RunningController<?> controller : manager.controllers().all()) {
            String name = controller.view().name();
            newKeys(controller)
                    .forEach(key -> report.notPlanned(
                            name + " " + key, "it appeared after " + MOST_PASSES + " rounds of new objects"));
            if (controller.view().kernel().parts(Sweeps.class).findAny().isPresent()) {
                report.notPlanned(name, "a plan does not show what its sweeps would remove");
            }
        }
        Stream.concat(expected.stream(), members.names().stream())
                .distinct()
                .filter(member -> !members.runtimes().containsKey(member))
                .forEach(member -> report.notPlanned("the member " + member, "it has not joined"));
        collect("", manager.home());
        members.runtimes().forEach(this::collect);
        return report;
    }

    private void collect(String member, ClusterRuntime cluster) {
        ((DryRun) cluster.destination()).addTo(report, member);
    }

    private List<Key> newKeys(RunningController<?> controller) {
        return controller.view().keys(key -> done.add(List.of(controller, key))).stream()
                .sorted()
                .toList();
    }

    private void awaitCaches() throws InterruptedException {
        Clock clock = manager.scheduler().clock();
        Deadline deadline = Deadline.after(clock, PATIENCE);
        for (long objects = 0; !deadline.hasPassed(); clock.sleep(Duration.ofMillis(10))) {
            boolean joined = members.haveJoined();
            List<InformerStatus> caches = manager.diagnostics().informers();
            if (joined && caches.stream().noneMatch(InformerStatus::isLoading)) {
                break;
            }
            long now = caches.stream().mapToLong(InformerStatus::objects).sum();
            deadline = now == objects ? deadline : Deadline.after(clock, PATIENCE);
            objects = now;
        }
        manager.diagnostics().informers().stream()
                .filter(cache -> !cache.ready())
                .forEach(cache -> report.failed(
                        cache.name(), cache.trouble().orElseThrow().cause()));
    }

    private boolean reconcileNewKeys() throws InterruptedException {
        boolean any = false;
        for (RunningController<?> controller : manager.controllers().all()) {
            Queue<Key> keys = new ConcurrentLinkedQueue<>(newKeys(controller));
            any |= !keys.isEmpty();
            Deadline ready = Deadline.after(
                    manager.scheduler().clock(), report.hasFailures() ? Duration.ofSeconds(1) : PATIENCE);
            for (Part<?> part : controller.view().kernel().parts) {
                if (part instanceof MemberLinks<?> links) {
                    links.await(ready);
                }
            }
            List<Scheduler.Task> workers = IntStream.range(0, Math.min(keys.size(), controller.spec().workers))
                    .mapToObj(i -> manager.scheduler().startWorker("plan-" + i, () -> work(controller, keys, ready)))
                    .toList();
            for (Scheduler.Task worker : workers) {
                if (!worker.await(Deadline.after(manager.scheduler().clock(), Duration.ofDays(1)))) {
                    throw new InterruptedException();
                }
            }
            keys.forEach(
                    key -> report.notPlanned(controller.view().name() + " " + key, "the workers were interrupted"));
        }
        return any;
    }

    private void work(RunningController<?> controller, Queue<Key> keys, Deadline ready) {
        originals.ofWorker.set(client);
        var driver = new ControllerDriver(controller);
        for (Key key = keys.poll(); key != null && !Thread.currentThread().isInterrupted(); key = keys.poll()) {
            String subject = controller.view().name() + " " + key;
            ready.awaitUntil(driver.toBegin(key)::holds);
            Outcome outcome = driver.run(key, Triggers.START);
            if (outcome instanceof Outcome.Refused refused) {
                report.failed(subject, refused.refusal().message());
            } else if (outcome instanceof Outcome.Failed failure && failure.cause() instanceof TerminalException) {
                report.notPlanned(subject, "the reconciler refuses it: " + Text.of(failure.cause()));
            } else if (outcome instanceof Outcome.Failed failure) {
                report.failed(subject, Text.of(failure.cause()));
            } else if (outcome instanceof Outcome.Succeeded success && success.rest() != null) {
                report.notPlanned(
                        subject,
                        (success.rest() == Trouble.Sort.WAITING
                                        ? "the reconciler waits, so its later steps are not shown: "
                                        : "")
                                + success.cause());
            } else if (outcome instanceof Outcome.Nothing && lives(controller, key)) {
                report.notPlanned(subject, "it changed before the reconciler could run");
            }
            report.reconciled();
        }
    }

    private static boolean lives(RunningController<?> controller, Key key) {
        Snapshot<?> object = controller.view().kernel().primaries.peek(key);
        return object != null && object.deletionTime().isEmpty();
    }
}
