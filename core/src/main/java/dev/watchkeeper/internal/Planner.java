package dev.watchkeeper.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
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
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/** Makes a manager's plan with a second manager, which has no election and no store, and whose writes are dry runs. */
public final class Planner {
    /** For caches that have stopped filling, and for a key to become ready once they are full. */
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** A planned object may be another controller's to reconcile, and so may its children. */
    private static final int MOST_PASSES = 10;

    private final RunningManager manager;
    private final ThreadLocal<Client> workersClient;
    private final PlanReport report = new PlanReport();
    private final Set<List<Object>> done = new HashSet<>();

    private Planner(RunningManager original) {
        ManagerOptions options = original.options().copy();
        options.planning = true;
        options.planFormat = null;
        options.election = null;
        options.partitioning = new Partitioning.Solo();
        options.store = null;
        options.registry = new CompositeMeterRegistry();
        options.observations = null;
        manager = new RunningManager(options);
        workersClient = original.clientOfPlan();
    }

    public static PlanReport plan(RunningManager original) {
        original.requireOpen();
        var planner = new Planner(original);
        try {
            return planner.plan(original.specs(), original.members());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("the plan was interrupted", e);
        } finally {
            planner.manager.close();
        }
    }

    /** It halts, as an exit would wait for a framework's shutdown hook, which waits for the manager's start. */
    public static void printAndExitIfAsked(RunningManager original) {
        String format = original.options().planFormat;
        if (format != null) {
            PlanReport plan = plan(original);
            System.out.writeBytes(((format.equals("json") ? plan.json() : plan.text()) + "\n").getBytes(UTF_8));
            System.out.flush();
            Runtime.getRuntime().halt(plan.exitStatus());
        }
    }

    private PlanReport plan(List<ControllerSpec<?>> specs, MemberRuntimes members) throws InterruptedException {
        manager.controllers().neverStart();
        members.copyTo(manager.members());
        for (ControllerSpec<?> spec : specs) {
            if (spec.plannable) {
                manager.controllers().add(spec);
            } else {
                report.notPlanned(spec.name, "the controller does not declare plannable()");
            }
        }
        manager.start();
        awaitCaches();
        for (int pass = 0; pass < MOST_PASSES && reconcileNewKeys(); pass++) {}
        manager.home().planned().forEach(effect -> report.add(effect, ""));
        manager.members()
                .runtimes()
                .forEach((name, runtime) -> runtime.planned().forEach(effect -> report.add(effect, name)));
        return report;
    }

    private void awaitCaches() throws InterruptedException {
        Clock clock = manager.scheduler().clock();
        Deadline deadline = Deadline.after(clock, PATIENCE);
        for (long objects = 0; !deadline.hasPassed(); clock.sleep(Duration.ofMillis(10))) {
            boolean joined = manager.members().haveJoined();
            List<InformerStatus> caches = manager.diagnostics().informers();
            if (joined
                    && caches.stream()
                            .allMatch(cache -> cache.synced() || cache.cause() != InformerStatus.Cause.SERVER)) {
                break;
            }
            long now = caches.stream().mapToLong(InformerStatus::objects).sum();
            deadline = now == objects ? deadline : Deadline.after(clock, PATIENCE);
            objects = now;
        }
        manager.diagnostics().informers().stream()
                .filter(cache -> !cache.ready())
                .forEach(cache -> report.failed(cache.name(), String.valueOf(cache.problem())));
    }

    private boolean reconcileNewKeys() throws InterruptedException {
        boolean any = false;
        for (RunningController<?> controller : manager.controllers().all()) {
            Queue<Key> keys = new ConcurrentLinkedQueue<>(
                    controller.view().keys(key -> done.add(List.of(controller, key))).stream()
                            .sorted()
                            .toList());
            any |= !keys.isEmpty();
            Deadline ready = Deadline.after(
                    manager.scheduler().clock(), report.exitStatus() == 0 ? PATIENCE : Duration.ofSeconds(1));
            controller.awaitMembers(ready);
            List<Scheduler.Task> workers = IntStream.range(0, Math.min(keys.size(), controller.spec().workers))
                    .mapToObj(i -> manager.scheduler().startWorker("plan-" + i, () -> work(controller, keys, ready)))
                    .toList();
            for (Scheduler.Task worker : workers) {
                if (!worker.await(Deadline.after(manager.scheduler().clock(), Duration.ofDays(1)))) {
                    throw new InterruptedException();
                }
            }
        }
        return any;
    }

    private void work(RunningController<?> controller, Queue<Key> keys, Deadline ready) {
        workersClient.set(manager.client());
        for (Key key = keys.poll(); key != null && !Thread.currentThread().isInterrupted(); key = keys.poll()) {
            String subject = controller.view().name() + " " + key;
            Outcome outcome = controller.runWhenReady(key, ready);
            if (outcome instanceof Outcome.Refused refused) {
                report.failed(subject, refused.refusal().message());
            } else if (outcome instanceof Outcome.Failed failure && failure.cause() instanceof TerminalException) {
                report.notPlanned(subject, "the reconciler refuses it: " + Text.of(failure.cause()));
            } else if (outcome instanceof Outcome.Failed failure) {
                report.failed(subject, Text.of(failure.cause()));
            } else if (outcome instanceof Outcome.Succeeded success && success.rest() != null) {
                report.notPlanned(
                        subject,
                        (success.rest() == Trouble.Sort.WAITING ? "what follows its wait, " : "") + success.cause());
            }
            report.reconciled();
        }
    }
}
