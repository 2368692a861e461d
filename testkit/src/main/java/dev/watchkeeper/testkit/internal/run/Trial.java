package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Transport;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** One run of some steps, under one fault. */
public final class Trial {
    /** How long a run waits for an operator that seems to be at rest. */
    public enum Care {
        QUICK,
        PATIENT,
        /** It also lets a second pass after the last step, and restarts the operator. */
        THOROUGH,
        /** After the last step it waits for a process's slower timers. */
        LINGERING
    }

    /** What a run has shown. Its lists have an entry for each step that was taken. */
    public static final class Result {
        public final List<State> states = new ArrayList<>();
        public final List<StepLog> logs = new ArrayList<>();

        /** The resources of which objects changed. */
        public final List<Set<String>> changed = new ArrayList<>();

        public final Set<String> watched = new TreeSet<>();

        /** The samples that the operator reconciles. */
        public final Set<ObjectNode> owners = new LinkedHashSet<>();

        /** The UIDs of the objects that the operator has made. */
        public final Set<String> made = new HashSet<>();

        /** Those of them that it has made by an apply. */
        public final Set<String> applied = new HashSet<>();

        /** The titles of the objects that a process has changed, and that were there before the run. */
        public final Set<String> shared = new TreeSet<>();

        /** The write that the fault has struck; empty if none. */
        public String struck = "";

        public boolean succeededOnce;

        /** Whether the operator has acted when a quick run would have gone on. */
        public boolean actedLate;

        /** Whether it has acted after a pause, as one does that polls or sleeps. */
        public boolean paused;

        /** Whether a process has said, after the last step of a patient run, that it has nothing left to do. */
        public boolean finished;

        /** The fields that keep changing after the last step that was taken. */
        public List<String> restless = List.of();

        /** An invariant's name, and why it does not hold after the last step that was taken. */
        public Map.@Nullable Entry<String, String> broken;

        /** What the step after the last one threw. */
        public @Nullable Exception refusal;

        /** The end after a restart of a process, in a patient run. It stands for all the process's timers. */
        public @Nullable State restarted;

        public State end() {
            return states.get(states.size() - 1);
        }
    }

    private final Setup setup;
    private final Mirror mirror;
    private final List<Step> steps;
    private final Disturbance fault;
    private final Care care;
    private final Result result = new Result();
    private final MovableClock clock = new MovableClock();
    private final RunObjects objects;
    private final Writes writes;
    private final Surroundings surroundings;
    private final CrashTest.Run run;
    private final StateReader reader;
    private final Manager user;
    private final Lives operator;
    private final Rest rest;
    private final Lock acting = new ReentrantLock();
    private volatile int step = -1;
    private volatile boolean overtaken;

    Trial(Setup setup, Mirror mirror, Health health, List<Step> steps, Disturbance fault, Care care)
            throws IOException {
        this.setup = setup;
        this.mirror = mirror;
        this.steps = steps;
        this.fault = fault;
        this.care = care;
        objects = new RunObjects(mirror, setup);
        writes = new Writes(setup, objects, fault, this::overtake);
        surroundings = new Surroundings(mirror, health, writes::noteRefusal);
        user = Internals.embed(Manager.builder(), new Embedding() {
                    @Override
                    public Transport transport(Cluster cluster, Scheduler scheduler) {
                        return request -> Answer.orRefusal(() -> objects.send(request, false));
                    }
                })
                .metrics(new CompositeMeterRegistry())
                .cluster(setup.cluster(objects.namespace()))
                .build();
        run = new CrashTest.Run(objects.namespace(), user.client(), Files.createTempDirectory("watchkeeper-run-"));
        reader = new StateReader(setup, run, surroundings.cluster::hasMade);
        operator = new Lives(setup, run, () -> new Front(mirror, clock, objects, writes), result);
        rest = new Rest(mirror, objects, surroundings, reader, operator, result);
    }

    Result play() throws Exception {
        try {
            operator.start();
            rest.awaitStart();
            for (int next = 0;
                    next < steps.size() && result.refusal == null && result.restless.isEmpty() && result.broken == null;
                    next++) {
                step = next;
                take();
            }
            result.struck = writes.struck();
            writes.begin(-1);
            if (result.states.size() == steps.size() && result.restless.isEmpty()) {
                lookAgain();
            }
            objects.requireOwnWrites();
            result.shared.addAll(objects.changedShared());
            objects.made().forEach((uid, applied) -> {
                result.made.add(uid);
                if (applied) {
                    result.applied.add(uid);
                }
            });
            return result;
        } finally {
            operator.stop();
            user.close();
            for (Action<CrashTest.Run> cleanup : setup.cleanups) {
                cleanup.run(run);
            }
            objects.retire();
            FileUtils.deleteDirectory(run.directory().toFile());
        }
    }

    private boolean strikes(Disturbance.Sort sort) {
        return fault.sort() == sort && fault.step() == step;
    }

    private void take() throws Exception {
        operator.beginStep();
        writes.begin(step);
        Set<Mirror.Change> earlier = Collections.newSetFromMap(new IdentityHashMap<>());
        earlier.addAll(objects.changes());
        surroundings.health.setBreaking(steps.get(step).unhealthy());
        if (strikes(Disturbance.Sort.DOWN)) {
            var unused = operator.front().crash();
        } else if (strikes(Disturbance.Sort.MISS)
                || strikes(Disturbance.Sort.DELAY)
                || strikes(Disturbance.Sort.SKIP)) {
            operator.front().hold(plural -> fault.target().isEmpty() || plural.equals(fault.target()));
        }
        if (!(overtaken && step == fault.step() + 1) && !act(steps.get(step))) {
            return;
        }
        Care now = care == Care.LINGERING && step < steps.size() - 1 ? Care.PATIENT : care;
        boolean releases = fault.holdsWatches() && fault.lastStep() == step;
        if (fault.sort() == Disturbance.Sort.MISS && step >= fault.step() && step <= fault.number()) {
            rest.runCluster();
        } else {
            rest.await(releases ? Care.QUICK : now);
        }
        if (releases) {
            // All informers have listed before any reconcile hears of it, or a run would depend on which was quicker.
            operator.life().atOnce(() -> operator.front().release(fault.sort() != Disturbance.Sort.DELAY));
            rest.await(now);
        }
        result.logs.add(writes.log());
        result.changed.add(objects.changes().stream()
                .filter(change -> !earlier.contains(change))
                .map(change -> change.feed().path.plural())
                .collect(Collectors.toSet()));
        result.states.add(state());
        if (fault.sort() != Disturbance.Sort.MISS || step < fault.step() || step >= fault.number()) {
            checkInvariants();
        }
    }

    private State state() throws Exception {
        List<Mirror.Change> all = objects.all();
        return reader.read(
                all,
                objects.changes(),
                objects.bornTooLate(),
                operator.troubles(all.stream().map(Mirror.Change::last).toList()));
    }

    /** A user's steps keep their order. So a step that is waiting for this very write is not overtaken. */
    private void overtake() {
        try {
            if (acting.tryLock(2, TimeUnit.SECONDS)) {
                acting.unlock();
                overtaken = act(steps.get(step + 1));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean act(Step action) {
        acting.lock();
        try {
            clock.advance(action.passes());
            action.action().run(run);
            if (action.calls().isEmpty()) {
                mirror.expectWhateverIsIn(run.namespace());
            }
            return true;
        } catch (Exception e) {
            result.refusal = e;
            return false;
        } finally {
            acting.unlock();
        }
    }

    private void checkInvariants() {
        setup.invariants.forEach((name, invariant) -> {
            try {
                invariant.run(run);
            } catch (Exception | AssertionError e) {
                result.broken = Map.entry(name, Text.of(e));
            }
        });
    }

    /** An operator that is at rest must write nothing when it is asked again. */
    private void lookAgain() throws Exception {
        if (setup.subject().isProcess() && care != Care.THOROUGH) {
            if (care == Care.PATIENT) {
                result.finished = operator.life().isFinished();
                operator.restart();
                rest.await(Care.QUICK);
                result.restarted = state();
            }
        } else if (fault.equals(Disturbance.NONE)) {
            Map<String, String> before = reader.exact(objects.all());
            if (care == Care.THOROUGH) {
                Thread.sleep(1100);
                operator.restart();
            }
            operator.life().reconcileAll();
            rest.await(Care.QUICK);
            if (result.restless.isEmpty()) {
                result.restless = Rest.differences(before, reader.exact(objects.all()));
            }
        }
    }
}
