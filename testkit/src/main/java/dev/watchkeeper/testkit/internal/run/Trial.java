package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import io.fabric8.kubernetes.client.Config;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** One run of some steps, in a namespace of its own and under one fault. */
public final class Trial {
    private static final int MOST_ROUNDS = 60;
    private static final int MOST_RECONCILES = 500;

    /** How often time must pass without an effect before the operator counts as being at rest. */
    private static final int QUIET_ROUNDS = 2;

    private static final Duration PATIENCE = Duration.ofMillis(350);
    private static final Duration LONGEST_RECONCILE = Duration.ofMinutes(1);

    /** How much more than the steps a run does. */
    public enum Care {
        QUICK,
        /** At each rest it waits for threads that the operator may have of its own. */
        PATIENT,
        /** It also lets a second pass after the last step, and restarts the operator. */
        THOROUGH
    }

    /** What a run has shown. Its lists have an entry for each step that was taken. */
    public static final class Result {
        public final List<State> states = new ArrayList<>();
        public final List<List<String>> writes = new ArrayList<>();

        /** The resources of which objects changed. */
        public final List<Set<String>> changed = new ArrayList<>();

        /** Whether the server refused a write of the operator's as invalid. */
        public final List<Boolean> invalid = new ArrayList<>();

        /** Whether the operator recorded a Warning. */
        public final List<Boolean> warned = new ArrayList<>();

        public final Set<String> watched = new TreeSet<>();
        public final Set<Kind<?>> reconciled = new HashSet<>();

        /** The UIDs of the objects that the operator has made. */
        public final Set<String> made = new HashSet<>();

        /** The same without those that it made by {@code ensure}. */
        public final Set<String> applied = new HashSet<>();

        public String struck = "";
        public boolean succeededOnce;
        public boolean actedLate;

        /** The fields that keep changing after the last step that was taken. */
        public List<String> restless = List.of();

        /** An invariant's name, and why it does not hold after the last step that was taken. */
        public Map.@Nullable Entry<String, String> broken;

        /** What the step after the last one threw. */
        public @Nullable Exception refusal;

        public State end() {
            return states.get(states.size() - 1);
        }
    }

    private final Setup setup;
    private final Mirror mirror;
    private final List<Step> steps;
    private final Disturbance fault;
    private final Care care;
    private final boolean hasWorkloads;
    private final Result result = new Result();
    private final Surroundings surroundings;
    private final RunObjects objects;
    private final CrashTest.Run run;
    private final StateReader reader;
    private final Manager user;
    private final List<String> writes = new CopyOnWriteArrayList<>();
    private final Lock acting = new ReentrantLock();
    private volatile OperatorProcess operator;
    private volatile int step = -1;
    private volatile boolean overtaken;
    private volatile boolean invalid;

    Trial(Setup setup, Mirror mirror, boolean hasWorkloads, List<Step> steps, Disturbance fault, Care care)
            throws IOException {
        this.setup = setup;
        this.mirror = mirror;
        this.hasWorkloads = hasWorkloads;
        this.steps = steps;
        this.fault = fault;
        this.care = care;
        surroundings = new Surroundings(mirror, hasWorkloads);
        objects = new RunObjects(mirror, setup.namesItsRun);
        user = Internals.embed(Manager.builder(), new Embedding() {
                    @Override
                    public Transport transport(Cluster cluster, Scheduler scheduler) {
                        return request -> Mirror.call(() -> objects.send(request, false));
                    }
                })
                .metrics(new CompositeMeterRegistry())
                .cluster(setup.options.apply(Cluster.of(config())))
                .build();
        run = new CrashTest.Run(objects.namespace(), user.client(), Files.createTempDirectory("watchkeeper-run-"));
        reader = new StateReader(setup, run);
        operator = new OperatorProcess(setup, mirror, config(), this::write);
    }

    private Config config() {
        Config config = setup.plane.config();
        config.setNamespace(objects.namespace());
        return config;
    }

    Result play() throws Exception {
        try {
            operator.start(manager -> setup.operator.accept(manager, run));
            comeToRest();
            for (int next = 0;
                    next < steps.size() && result.refusal == null && result.restless.isEmpty() && result.broken == null;
                    next++) {
                step = next;
                take();
            }
            if (fault.sort() == Disturbance.Sort.NONE
                    && result.states.size() == steps.size()
                    && result.restless.isEmpty()) {
                reconcileAgain();
            }
            objects.requireOwnWrites();
            objects.made().forEach((uid, ensured) -> {
                result.made.add(uid);
                if (!ensured) {
                    result.applied.add(uid);
                }
            });
            note();
            return result;
        } finally {
            operator.stop();
            user.close();
            for (Action<CrashTest.Run> cleanup : setup.cleanups) {
                cleanup.run(run);
            }
            objects.retire(hasWorkloads);
            FileUtils.deleteDirectory(run.directory().toFile());
        }
    }

    private boolean strikes(Disturbance.Sort sort) {
        return fault.sort() == sort && fault.step() == step;
    }

    private void take() throws Exception {
        writes.clear();
        invalid = false;
        int warnings = operator.warnings();
        Set<Mirror.Change> earlier = Collections.newSetFromMap(new IdentityHashMap<>());
        earlier.addAll(objects.changes());
        surroundings.setBreaking(steps.get(step).unhealthy());
        if (strikes(Disturbance.Sort.DOWN)) {
            var unused = operator.crash();
        } else if (strikes(Disturbance.Sort.MISS)
                || strikes(Disturbance.Sort.DELAY)
                || strikes(Disturbance.Sort.SKIP)) {
            operator.hold(plural -> fault.plural().isEmpty() || plural.equals(fault.plural()));
        }
        if (!(overtaken && step == fault.step() + 1) && !act(steps.get(step))) {
            return;
        }
        if (fault.sort() == Disturbance.Sort.MISS && step >= fault.step() && step <= fault.number()) {
            while (surroundings.step(objects.all(), objects.goneUids())) {}
        } else {
            comeToRest();
        }
        if (fault.lastStep() == step
                && fault.number() == (fault.sort() == Disturbance.Sort.MISS ? step : 0)
                && fault.sort() != Disturbance.Sort.NONE) {
            operator.release(fault.sort() != Disturbance.Sort.DELAY);
            comeToRest();
        }
        result.writes.add(List.copyOf(writes));
        result.invalid.add(invalid);
        result.warned.add(operator.warnings() > warnings);
        result.changed.add(objects.changes().stream()
                .filter(change -> !earlier.contains(change))
                .map(change -> change.feed().path.plural())
                .collect(Collectors.toSet()));
        result.states.add(reader.read(
                objects.all(),
                objects.changes(),
                operator.controllers().stream()
                        .flatMap(each -> each.view().troubles().stream())
                        .toList()));
        if (fault.sort() != Disturbance.Sort.MISS || step < fault.step() || step >= fault.number()) {
            checkInvariants();
        }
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
            action.action().run(run);
            if (action.code().isEmpty()) {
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

    /** One of the operator's writes, on its worker. */
    private Call write(Request request) {
        OperatorProcess writer = operator;
        boolean struck;
        synchronized (writes) {
            writes.add(request.toString().replace(run.namespace(), State.NAMESPACE));
            struck = step == fault.step()
                    && writes.size() == fault.number()
                    && (fault.hidesNothing() || fault.isOvertaken());
            result.struck = struck ? writes.get(writes.size() - 1) : result.struck;
        }
        Disturbance.Sort sort = struck ? fault.sort() : Disturbance.Sort.NONE;
        switch (sort) {
            case CRASH_BEFORE -> throw writer.crash();
            case FAIL ->
                throw new ApiException(
                        500, "InternalError", request + " failed with 500: etcd has no leader", Duration.ZERO);
            case OVERTAKE -> overtake();
            default -> {}
        }
        Call answer = Mirror.call(() -> objects.send(request, true));
        if (answer.status() == 400 || answer.status() == 422) {
            invalid = true;
        }
        return switch (sort) {
            case CRASH_AFTER -> throw writer.crash();
            case CRASH_AND_OVERTAKE -> {
                var crash = writer.crash();
                overtake();
                throw crash;
            }
            case LOSE_ANSWER -> throw new ApiException(0, "", request + ": Connection reset", Duration.ZERO);
            default -> answer;
        };
    }

    /** The operator, the cluster and time take turns until none has anything left to do. */
    private void comeToRest() throws Exception {
        int reconciles = operator.records().size();
        Map<String, String> before = null;
        List<String> changed = List.of();
        for (int round = 0, quiet = 0; quiet < QUIET_ROUNDS; round++) {
            if (round > MOST_ROUNDS || !awaitIdle(reconciles + MOST_RECONCILES)) {
                result.restless = changed.isEmpty()
                        ? List.of("it keeps reconciling: "
                                + writes.stream()
                                        .skip(Math.max(0, writes.size() - 4))
                                        .distinct()
                                        .toList())
                        : changed;
                return;
            }
            if (surroundings.step(objects.all(), objects.goneUids())) {
                continue;
            }
            if (operator.isDead()) {
                restart();
                continue;
            }
            Map<String, String> now = reader.exact(objects.all());
            changed = before == null ? List.of() : differences(before, now);
            quiet = before != null && changed.isEmpty() ? quiet + 1 : 0;
            before = now;
            if (quiet < QUIET_ROUNDS) {
                operator.hurry();
            } else if ((care != Care.QUICK || hasWorkloads || operator.watchesMembers()) && actsLate(now)) {
                quiet = 0;
            }
        }
        if (step < 0 && !operator.problems().isEmpty()) {
            throw new IllegalStateException("the operator does not become ready: " + operator.problems());
        }
    }

    private boolean actsLate(Map<String, String> now) throws Exception {
        long changes = mirror.changeCount();
        Thread.sleep((hasWorkloads ? PATIENCE.multipliedBy(3) : PATIENCE).toMillis());
        boolean late = !reader.exact(objects.all()).equals(now) || (hasWorkloads && mirror.changeCount() != changes);
        result.actedLate |= late;
        return late;
    }

    private static List<String> differences(Map<String, String> before, Map<String, String> after) {
        return Stream.concat(before.keySet().stream(), after.keySet().stream())
                .distinct()
                .filter(key -> !Objects.equals(before.get(key), after.get(key)))
                .toList();
    }

    /** Says false if the operator goes on and on. */
    private boolean awaitIdle(int mostReconciles) {
        Deadline deadline = Deadline.after(Clock.SYSTEM, LONGEST_RECONCILE);
        while (!operator.isIdle()) {
            if (operator.records().size() > mostReconciles) {
                return false;
            }
            if (deadline.hasPassed() || Thread.currentThread().isInterrupted()) {
                throw new IllegalStateException("a reconcile or its long work has not ended after a minute");
            }
            LockSupport.parkNanos(300_000);
        }
        return true;
    }

    private void note() {
        result.watched.addAll(operator.watched());
        operator.controllers()
                .forEach(controller -> result.reconciled.add(controller.spec().kind()));
        result.succeededOnce |=
                operator.records().stream().anyMatch(record -> record.error().isEmpty());
    }

    private void restart() {
        note();
        operator.stop();
        operator = new OperatorProcess(setup, mirror, config(), this::write);
        operator.start(manager -> setup.operator.accept(manager, run));
    }

    /** An operator that is at rest must write nothing when it is asked again. */
    private void reconcileAgain() throws Exception {
        Map<String, String> before = reader.exact(objects.all());
        if (care == Care.THOROUGH) {
            Thread.sleep(1100);
            restart();
        }
        operator.reconcileAll();
        comeToRest();
        if (result.restless.isEmpty()) {
            result.restless = differences(before, reader.exact(objects.all()));
        }
    }
}
