package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.write.RequestLog;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.ControllerDriver;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Makes a manager's plan with a second manager, which has the same controllers and {@link #optionsFor other options}.
 */
public final class Planner {
    /** For caches that have stopped filling, and for a key to become ready once they are full. */
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** A planned write may trigger another reconcile, and so may the writes of that. */
    private static final int MOST_PASSES = 10;

    /** A reconciler that asks for a later turn than this is taken to be finished, and only to look again. */
    private static final Duration NEXT_STEP = Duration.ofSeconds(10);

    private record Subject(RunningController<?> controller, Key key) {}

    private final RunningManager manager;
    private final MemberRuntimes members;
    private final ManagersClients originals;
    private final Client client;
    private final RequestLog ofClient = new RequestLog();
    private final PlanReport report;
    private final Set<Subject> done = ConcurrentHashMap.newKeySet();

    /** What each object's last turn adds to the report. */
    private final Map<String, Runnable> verdicts = new ConcurrentHashMap<>();

    /** By writer, the objects whose reconciler has asked to go on soon. Each does if it has changed something. */
    private final Map<String, Subject> stepping = new ConcurrentHashMap<>();

    private volatile boolean hasFailures;

    /** {@code originals} are the clients of the first manager, which its reconcilers may hold. */
    public Planner(RunningManager manager, MemberRuntimes members, ManagersClients originals) {
        this.manager = manager;
        this.members = members;
        this.originals = originals;
        report = new PlanReport(originals.secrets);
        client = manager.services().clients().plain(ofClient, false);
    }

    /** No election, no store and no listener, and every write is a dry run. */
    public static ManagerOptions optionsFor(ManagerOptions original, ManagersClients originals) {
        ManagerOptions options = original.copy();
        options.destinations = originals::nextDestination;
        options.secretReads = () -> originals.secretReads;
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
                    .forEach(key -> verdicts.put(
                            name + " " + key,
                            () -> report.notPlanned(
                                    name + " " + key,
                                    "it was still being triggered after " + MOST_PASSES + " rounds")));
            if (controller.view().kernel().parts(Sweeps.class).findAny().isPresent()) {
                report.notPlanned(name, "a plan does not show what its sweeps would remove");
            }
        }
        Stream.concat(expected.stream(), members.names().stream())
                .distinct()
                .filter(member -> !members.runtimes().containsKey(member))
                .forEach(member -> report.notPlanned("the member " + member, "it has not joined"));
        ofClient.failedRead()
                .ifPresent(cause -> report.notPlanned("The manager's client", "a read has failed: " + Text.of(cause)));
        verdicts.values().forEach(Runnable::run);
        report.reconciled(verdicts.size());
        dryRuns().forEach((member, dryRun) -> dryRun.addTo(report, member));
        return report;
    }

    /** By member; the manager's own cluster has the empty name. */
    private Map<String, DryRun> dryRuns() {
        Map<String, DryRun> all =
                new TreeMap<>(Map.of("", (DryRun) manager.home().destination()));
        members.runtimes().forEach((member, cluster) -> all.put(member, (DryRun) cluster.destination()));
        return all;
    }

    private List<Key> newKeys(RunningController<?> controller) {
        return controller.view().keys(key -> done.add(new Subject(controller, key))).stream()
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
        hasFailures = report.hasFailures();
    }

    private boolean reconcileNewKeys() throws InterruptedException {
        boolean any = false;
        for (RunningController<?> controller : manager.controllers().all()) {
            Queue<Key> keys = new ConcurrentLinkedQueue<>(newKeys(controller));
            any |= !keys.isEmpty();
            Deadline ready =
                    Deadline.after(manager.scheduler().clock(), hasFailures ? Duration.ofSeconds(1) : PATIENCE);
            for (Part<?> part : controller.view().kernel().parts) {
                if (part instanceof MemberLinks<?> links) {
                    links.await(ready);
                }
            }
            List<Scheduler.Task> workers = IntStream.range(0, Math.min(keys.size(), controller.spec().workers))
                    .mapToObj(i -> manager.scheduler()
                            .startWorker(
                                    "plan-" + i, () -> originals.asWorker(client, () -> work(controller, keys, ready))))
                    .toList();
            awaitAll(workers, keys);
            dryRuns().forEach(this::followChanges);
            stepping.clear();
        }
        return any;
    }

    private void awaitAll(List<Scheduler.Task> workers, Queue<Key> keys) throws InterruptedException {
        Clock clock = manager.scheduler().clock();
        for (Scheduler.Task worker : workers) {
            while (!worker.await(Deadline.after(clock, Duration.ofMillis(100)))) {
                if (Thread.interrupted()) {
                    keys.clear();
                    workers.forEach(Scheduler.Task::cancel);
                    throw new InterruptedException();
                }
            }
        }
    }

    /** Gives another turn to each object that a planned change would trigger. */
    private void followChanges(String member, DryRun dryRun) {
        for (PlannedChange change = dryRun.nextChange(); change != null; change = dryRun.nextChange()) {
            if (stepping.containsKey(change.writer()) && change.isProgress()) {
                done.remove(stepping.get(change.writer()));
            }
            for (RunningController<?> controller : manager.controllers().all()) {
                try {
                    change.triggers(controller.view().kernel(), member)
                            .forEach(key -> done.remove(new Subject(controller, key)));
                } catch (RuntimeException e) {
                    report.failed(
                            controller.view().name(),
                            "its filter or mapper for " + change.target() + ": " + Text.of(e));
                }
            }
        }
    }

    private void work(RunningController<?> controller, Queue<Key> keys, Deadline ready) {

        var driver = new ControllerDriver(controller);
        for (Key key = keys.poll(); key != null; key = keys.poll()) {
            Thread.interrupted(); // The last reconciler may have left one behind.
            ready.awaitUntil(driver.toBegin(key)::holds);
            Outcome outcome = driver.run(key, Triggers.START);
            Optional<Duration> again = outcome instanceof Outcome.Succeeded success && success.isDone()
                    ? success.result().delay()
                    : Optional.empty();
            if (again.filter(Duration::isZero).isPresent()) {
                done.remove(new Subject(controller, key));
            } else if (again.filter(delay -> delay.compareTo(NEXT_STEP) <= 0).isPresent()) {
                stepping.put(controller.spec().name + " " + key, new Subject(controller, key));
            }
            String subject = controller.view().name() + " " + key;
            verdicts.put(subject, verdict(subject, controller.view().kernel(), key, outcome));
        }
    }

    private Runnable verdict(String subject, ControllerKernel<?> controller, Key key, Outcome outcome) {
        if (outcome instanceof Outcome.Refused refused) {
            return failed(subject, refused.refusal().message());
        }
        if (outcome instanceof Outcome.Failed failure) {
            Trouble trouble = controller.troubles.find(key);
            String cause = trouble == null ? Text.of(failure.cause()) : trouble.cause();
            return failure.cause() instanceof TerminalException
                    ? () -> report.notPlanned(subject, "the reconciler refuses it: " + cause)
                    : failed(subject, cause);
        }
        if (outcome instanceof Outcome.Succeeded success && success.rest() != null) {
            String why = success.rest() == Trouble.Sort.WAITING
                    ? "the reconciler waits, so its later steps are not shown: "
                    : "";
            return () -> report.notPlanned(subject, why + success.cause());
        }
        Snapshot<?> object = controller.primaries.peek(key);
        return outcome instanceof Outcome.Nothing
                        && object != null
                        && object.deletionTime().isEmpty()
                ? () -> report.notPlanned(subject, "it changed before the reconciler could run")
                : () -> {};
    }

    private Runnable failed(String subject, String cause) {
        hasFailures = true;
        return () -> report.failed(subject, cause);
    }
}
