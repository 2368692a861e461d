package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import dev.watchkeeper.testkit.internal.run.Trials;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Plays runs, and keeps the failures. A difference is a failure if it comes again in runs that take their time, and a
 * doubt if it neither does nor can be explained.
 */
final class Judge implements AutoCloseable {
    private static final int MOST_REPEATS = 3;

    /** What a step takes on two cores: for each object in this JVM, and in all for a process. */
    private static final Duration FOR_EACH_OBJECT = Duration.ofMillis(10);

    private static final Duration FOR_A_PROCESS = Duration.ofSeconds(1);

    final Setup setup;
    final Trials trials;
    final Noise noise = new Noise();
    final Comparisons compare;
    private final Consumer<String> progress;
    private final Map<String, Failure> failures = new LinkedHashMap<>();
    private final Map<String, String> doubts = new LinkedHashMap<>();
    private final Set<String> mendedByTimers = new HashSet<>();
    private final long began = System.nanoTime();
    private Runnable beforeEachRun = () -> {};
    private boolean patient;
    private Duration forEachStep = Duration.ZERO;
    private Duration effort = Duration.ZERO;
    private Duration firstFound = Duration.ZERO;

    Judge(Setup setup, Consumer<String> progress) {
        this.setup = setup;
        this.progress = progress;
        trials = new Trials(setup);
        compare = new Comparisons(noise, setup.samples);
    }

    void beforeEachRun(Runnable check) {
        beforeEachRun = check;
    }

    /** The time that the runs so far would take on a machine of a fixed speed, without those that confirm another. */
    Duration effort() {
        return effort;
    }

    /** The first run, twice, to learn what is random. It throws if the operator never gets anywhere. */
    Moment first(List<Step> steps) {
        Moment moment = run(steps, Disturbance.NONE, Trial.Care.THOROUGH);
        if (moment.result().refusal != null) {
            throw new AssertionError("the scenario failed: " + moment.result().refusal, moment.result().refusal);
        }
        if (!moment.result().succeededOnce && !(setup.subject().isProcess() && isFaulty(moment))) {
            throw new AssertionError("Nothing was tested, as no reconcile of the undisturbed run succeeded"
                    + (moment.result().states.isEmpty()
                            ? ""
                            : troublesOf(moment.result().end())));
        }
        check(moment);
        for (int attempt = 0;
                attempt < MOST_REPEATS && setup.subject().isProcess() && ignoreRestless(moment);
                attempt++) {
            moment = run(steps, Disturbance.NONE, Trial.Care.THOROUGH);
        }
        patient = moment.result().actedLate && !setup.subject().isProcess();
        forEachStep = setup.subject().isProcess() || !moment.isReached()
                ? FOR_A_PROCESS
                : FOR_EACH_OBJECT.multipliedBy(moment.state().things().size() + 2L);
        learn(moment, again(moment, Trial.Care.QUICK));
        return moment;
    }

    /** What never stops changing has been reported, and need not keep the rest from being looked at. */
    private boolean ignoreRestless(Moment moment) {
        return setup.ignored.addAll(moment.result().restless.stream()
                .filter(key -> key.matches("\\S+ \\S+ /.*"))
                .map(key ->
                        key.endsWith(" /metadata/uid") ? key.replaceFirst(" /.*", "") : key.replaceFirst(".*? /", "/"))
                .toList());
    }

    static String troublesOf(State state) {
        return state.troubles().stream()
                .map(trouble -> "\n  " + trouble.subject().replaceFirst("^run-\\w+/", "") + " is "
                        + trouble.sort().doing + ": " + trouble.cause()
                        + trouble.stack()
                                .lines()
                                .findFirst()
                                .map(type -> " (" + type + ")")
                                .orElse(""))
                .collect(Collectors.joining());
    }

    /** The moment after the last step. */
    Moment play(List<Step> steps, Disturbance fault) {
        Moment moment = playQuietly(steps, fault);
        check(moment);
        return moment;
    }

    /** For steps whose own failures do not count, or not yet. */
    Moment playQuietly(List<Step> steps, Disturbance fault) {
        beforeEachRun.run();
        effort = effort.plus(forEachStep.multipliedBy(steps.size() + 1L));
        return run(steps, fault, Trial.Care.QUICK);
    }

    private Moment run(List<Step> steps, Disturbance fault, Trial.Care care) {
        return new Moment(
                steps,
                fault,
                trials.play(steps, fault, patient && care == Trial.Care.QUICK ? Trial.Care.PATIENT : care),
                steps.size() - 1);
    }

    Moment again(Moment moment, Trial.Care care) {
        return run(moment.taken(), moment.fault(), care);
    }

    void learn(Moment one, Moment other) {
        IntStream.range(
                        0,
                        Math.min(
                                one.result().states.size(),
                                other.result().states.size()))
                .forEach(i -> noise.learn(
                        one.result().states.get(i), other.result().states.get(i)));
    }

    void check(Moment moment) {
        RunChecks.of(moment, setup).forEach(this::report);
    }

    /** Whether a run fails by itself. */
    boolean isFaulty(Moment moment) {
        return !RunChecks.of(moment, setup).isEmpty();
    }

    boolean hasReported(String signature) {
        return failures.containsKey(signature);
    }

    /**
     * The differences that last; empty if there are none, or if they have been reported.
     *
     * @param subject what they are reported under, with the things that differ
     */
    List<Difference> confirmed(
            String subject, Moment expected, Moment found, BiFunction<State, State, List<Difference>> comparison) {
        BiFunction<Moment, Moment, List<Difference>> between = (one, other) ->
                one.isReached() && other.isReached() ? comparison.apply(one.state(), other.state()) : List.of();
        List<Difference> first = between.apply(expected, found);
        String signature = signature(subject, first);
        if (first.isEmpty() || failures.containsKey(signature) || mendedByTimers.contains(signature + keysOf(first))) {
            return List.of();
        }
        Moment usual = again(expected, Trial.Care.PATIENT);
        learn(usual, usual.result().actedLate ? again(expected, Trial.Care.PATIENT) : expected);
        if (between.apply(usual, found).isEmpty() && usual.isReached()) {
            return List.of();
        }
        for (int attempt = 0; attempt < MOST_REPEATS; attempt++) {
            Moment repeated = again(found, Trial.Care.PATIENT);
            if (between.apply(usual, repeated).isEmpty()) {
                if (repeated.result().actedLate) {
                    return List.of();
                }
                continue;
            }
            if (found.fault().equals(Disturbance.NONE) && !repeated.result().actedLate) {
                learn(found, repeated);
            }
            Set<String> keys = keysOf(between.apply(usual, found));
            List<Difference> lasting = between.apply(usual, repeated).stream()
                    .filter(each -> keys.contains(each.key()))
                    .toList();
            if (keys.isEmpty() || failures.containsKey(signature(subject, lasting))) {
                return List.of();
            }
            if (!lasting.isEmpty()) {
                State restarted = repeated.result().restarted;
                if (restarted != null
                        && Collections.disjoint(keys, keysOf(comparison.apply(usual.state(), restarted)))
                        && between.apply(usual, again(found, Trial.Care.LINGERING))
                                .isEmpty()) {
                    mendedByTimers.add(signature + keysOf(first));
                    return List.of();
                }
                return lasting;
            }
        }
        doubt(
                signature,
                "One run differed, and " + MOST_REPEATS
                        + " more of the same steps did not. Look for a race in the operator, or leave the field out with "
                        + setup.option("ignoring", "--ignore") + ". The steps: "
                        + found.taken().stream().map(Step::title).collect(Collectors.joining("; "))
                        + (found.fault().equals(Disturbance.NONE)
                                ? ""
                                : "; with " + found.fault().describe(found.result().struck))
                        + ".\n" + Difference.describe(first).indent(2).stripTrailing());
        return List.of();
    }

    private static Set<String> keysOf(List<Difference> differences) {
        return differences.stream().map(Difference::key).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Two failures are one if they are about the same things. */
    static String signature(String subject, List<Difference> differences) {
        return subject + differences.stream().map(Difference::thing).collect(Collectors.toCollection(TreeSet::new));
    }

    void report(String signature, Failure failure) {
        firstFound = failures.isEmpty() ? elapsed() : firstFound;
        if (!failures.containsKey(signature)) {
            progress.accept("Found after " + elapsed().toSeconds() + " s: " + failure.headline());
        }
        failures.merge(
                signature,
                failure,
                (old, fresh) ->
                        fresh.scenario().steps().size() < old.scenario().steps().size() ? fresh : old);
    }

    /** Notes something that keeps the search from a pass. */
    void doubt(String signature, String text) {
        doubts.putIfAbsent(signature, text);
    }

    Duration elapsed() {
        return Clock.SYSTEM.since(began);
    }

    boolean hasFailures() {
        return !failures.isEmpty();
    }

    int failureCount() {
        return failures.size();
    }

    Report conclude(List<String> left, Exploration.Coverage coverage, String summary) {
        return new Report(
                List.copyOf(failures.values()),
                Stream.concat(
                                left.stream(),
                                doubts.entrySet().stream()
                                        .filter(each -> !failures.containsKey(each.getKey()))
                                        .map(Map.Entry::getValue))
                        .toList(),
                coverage,
                (failures.isEmpty() ? "" : "The first was found after " + Math.max(1, firstFound.toSeconds()) + " s. ")
                        + summary);
    }

    @Override
    public void close() {
        trials.close();
    }
}
