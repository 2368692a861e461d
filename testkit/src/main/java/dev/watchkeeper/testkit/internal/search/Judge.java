package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import dev.watchkeeper.testkit.internal.run.Trials;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/**
 * Plays runs, and confirms what differs. A difference is a failure if it comes again in runs that take their time, and
 * a doubt if it neither does nor can be explained.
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
    final Verdict verdict;
    private final Set<String> mendedByTimers = new HashSet<>();
    private final Set<String> waitedInVain = new HashSet<>();
    private final Set<ObjectNode> owners = new HashSet<>();
    private Runnable beforeEachRun = () -> {};
    private boolean patient;
    private Duration forEachStep = Duration.ZERO;
    private Duration effort = Duration.ZERO;

    Judge(Setup setup, Consumer<String> progress) {
        this.setup = setup;
        verdict = new Verdict(setup, progress);
        trials = new Trials(setup);
        compare = new Comparisons(noise, owners);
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
                            : setup.masked(troublesOf(moment.result().end()))));
        }
        owners.addAll(moment.result().owners);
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
        learnFromPatient(moment, again(moment, Trial.Care.PATIENT));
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
        Trial.Result result =
                trials.play(steps, fault, patient && care == Trial.Care.QUICK ? Trial.Care.PATIENT : care);
        result.shared.forEach(
                title -> verdict.doubt(
                        title,
                        "The operator changes " + title
                                + ", which is no sample and which it has not made. That was undone after each run, and not compared. To accept this, name it with --ignore."));
        return new Moment(steps, fault, result, steps.size() - 1);
    }

    Moment again(Moment moment, Trial.Care care) {
        return run(moment.taken(), moment.fault(), care);
    }

    /** A quick run may have ended early, so only what looks random is learned from one. */
    void learn(Moment one, Moment other) {
        learn(one, other, Difference::couldBeRandom);
    }

    private void learnFromPatient(Moment one, Moment other) {
        learn(one, other, each -> {
            if (!each.couldBeRandom()) {
                verdict.unsteady(each.key());
            }
            return true;
        });
    }

    private void learn(Moment one, Moment other, Predicate<Difference> isNoise) {
        IntStream.range(
                        0,
                        Math.min(
                                one.result().states.size(),
                                other.result().states.size()))
                .forEach(i -> noise.learn(
                        one.result().states.get(i), other.result().states.get(i), isNoise));
    }

    void check(Moment moment) {
        RunChecks.of(moment, setup).forEach(verdict::report);
    }

    /** Whether a run fails by itself. */
    boolean isFaulty(Moment moment) {
        return !RunChecks.of(moment, setup).isEmpty();
    }

    /**
     * Whether two moments differ, and do so again.
     *
     * @param subject what that is reported under, with the things that differ
     * @param report is given the differences that last, unless they have been reported
     */
    boolean differs(
            String subject,
            Moment expected,
            Moment found,
            BiFunction<State, State, List<Difference>> comparison,
            Consumer<List<Difference>> report) {
        List<Difference> lasting = confirmed(subject, expected, found, comparison);
        if (lasting.isEmpty()) {
            return false;
        }
        verdict.countFailure();
        if (!verdict.hasReported(Verdict.signature(subject, lasting))) {
            report.accept(lasting);
        }
        return true;
    }

    private List<Difference> confirmed(
            String subject, Moment expected, Moment found, BiFunction<State, State, List<Difference>> comparison) {
        BiFunction<Moment, Moment, List<Difference>> between = (one, other) ->
                one.isReached() && other.isReached() ? comparison.apply(one.state(), other.state()) : List.of();
        List<Difference> first = between.apply(expected, found);
        String signature = Verdict.signature(subject, first);
        if (first.isEmpty() || verdict.hasReported(signature)) {
            return first;
        }
        if (mendedByTimers.contains(signature + keysOf(first))) {
            return List.of();
        }
        Moment usual = again(expected, Trial.Care.PATIENT);
        if (!usual.isReached()
                || !compare.endStates(expected.state(), usual.state()).isEmpty()) {
            learnFromPatient(usual, again(expected, Trial.Care.PATIENT));
        }
        if (between.apply(usual, found).isEmpty() && usual.isReached()) {
            return List.of();
        }
        for (int attempt = 0; attempt < MOST_REPEATS; attempt++) {
            Moment repeated = again(found, Trial.Care.PATIENT);
            if (between.apply(usual, repeated).isEmpty()) {
                if (hasEndedEarly(found, repeated)) {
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
            if (keys.isEmpty() || verdict.hasReported(Verdict.signature(subject, lasting))) {
                return lasting;
            }
            if (!lasting.isEmpty()) {
                if (mayWait(
                        subject,
                        repeated,
                        each -> Collections.disjoint(keys, keysOf(comparison.apply(usual.state(), each))))) {
                    if (between.apply(usual, again(found, Trial.Care.LINGERING)).isEmpty()) {
                        mendedByTimers.add(signature + keysOf(first));
                        return List.of();
                    }
                    waitedInVain.add(sortOf(subject));
                }
                return lasting;
            }
        }
        verdict.doubt(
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

    /** Whether a run has stopped waiting before the operator acted, as a patient run of the same steps shows. */
    private boolean hasEndedEarly(Moment quick, Moment repeated) {
        return setup.subject().isProcess()
                ? repeated.isReached()
                        && (repeated.result().actedLate || repeated.result().paused)
                        && quick.log().writes().size() < repeated.log().writes().size()
                : repeated.result().actedLate && !patient;
    }

    /**
     * Whether a process might still remove a difference by itself: a restart does, or it has not said that it has
     * finished. Finding out is slow, so in the second case each sort of check waits in vain only once.
     */
    private boolean mayWait(String subject, Moment repeated, Predicate<State> isMended) {
        State restarted = repeated.result().restarted;
        return restarted != null
                && (isMended.test(restarted)
                        || !(repeated.result().finished || waitedInVain.contains(sortOf(subject))));
    }

    private static String sortOf(String subject) {
        return subject.replaceFirst(" .*", "");
    }

    private static Set<String> keysOf(List<Difference> differences) {
        return differences.stream().map(Difference::key).collect(Collectors.toCollection(TreeSet::new));
    }

    @Override
    public void close() {
        trials.close();
    }
}
