package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import dev.watchkeeper.testkit.internal.run.Trials;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Plays runs and compares them. A difference counts only if it comes again in runs that take their time. */
public final class Judge implements AutoCloseable {
    /** A state that a run reaches after one of its steps. */
    record Moment(List<Step> steps, Disturbance fault, Trial.Result result, int step) {
        boolean isReached() {
            return step < result.states.size();
        }

        State state() {
            return result.states.get(step);
        }

        Moment at(int other) {
            return new Moment(steps, fault, result, other);
        }

        List<Step> taken() {
            return steps.subList(0, step + 1);
        }
    }

    final Trials trials;
    final Noise noise = new Noise();
    private final Map<String, Failure> failures = new LinkedHashMap<>();
    private boolean patient;
    private int unrepeatable;
    private final long began = System.nanoTime();
    private Duration firstFound = Duration.ZERO;

    public Judge(Setup setup) {
        trials = new Trials(setup);
    }

    /** The first run, twice, to learn what is random. It throws if the operator never gets anywhere. */
    Moment first(List<Step> steps) {
        Moment moment = play(steps, Disturbance.NONE, Trial.Care.THOROUGH);
        if (moment.result.refusal != null) {
            throw new AssertionError("the scenario failed: " + moment.result.refusal, moment.result.refusal);
        }
        if (!moment.result.succeededOnce) {
            throw new AssertionError("Nothing was tested, as no reconcile of the undisturbed run succeeded"
                    + troublesOf(moment.result.end()));
        }
        patient = moment.result.actedLate;
        checkByItself(moment);
        learn(moment, again(moment, Trial.Care.QUICK));
        return moment;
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
        Moment moment = play(steps, fault, Trial.Care.QUICK);
        checkByItself(moment);
        return moment;
    }

    /** For steps that the user has not asked for, whose own failures do not count. */
    Moment playQuietly(List<Step> steps, Disturbance fault) {
        return play(steps, fault, Trial.Care.QUICK);
    }

    private Moment play(List<Step> steps, Disturbance fault, Trial.Care care) {
        return new Moment(
                steps,
                fault,
                trials.play(steps, fault, patient && care == Trial.Care.QUICK ? Trial.Care.PATIENT : care),
                steps.size() - 1);
    }

    private Moment again(Moment moment, Trial.Care care) {
        return play(moment.steps, moment.fault, care).at(moment.step);
    }

    private void learn(Moment one, Moment other) {
        IntStream.range(0, Math.min(one.result.states.size(), other.result.states.size()))
                .forEach(i -> noise.learn(one.result.states.get(i), other.result.states.get(i)));
    }

    /** What needs no other run to be seen. */
    private void checkByItself(Moment moment) {
        Trial.Result result = moment.result;
        List<Step> taken = moment.steps.subList(0, result.states.size());
        String fault = moment.fault.equals(Disturbance.NONE) ? "" : " after " + moment.fault.describe(result.struck);
        if (!result.restless.isEmpty()) {
            List<String> fields = result.restless.stream()
                    .map(field -> field.replaceAll("run-\\w{5}", State.NAMESPACE))
                    .limit(10)
                    .toList();
            report(
                    "restless",
                    new Failure(
                            "It does not settle" + fault + ": it writes again although nothing has changed.",
                            taken,
                            "Changing:\n  " + String.join("\n  ", fields),
                            "a time, a counter or a random value is written at every reconcile. Write it only when something else changes, or make it once with ensure.",
                            ""));
        }
        if (result.broken != null) {
            report(
                    "invariant " + result.broken.getKey(),
                    new Failure(
                            "The invariant '" + result.broken.getKey() + "' does not hold" + fault + ".",
                            taken,
                            result.broken.getValue(),
                            "the operator comes to rest in a state that you have ruled out.",
                            "invariant(...)"));
        }
        for (int i = 0; i < taken.size() && fault.isEmpty(); i++) {
            for (Trouble trouble : result.states.get(i).troubles()) {
                if (isBug(trouble)) {
                    List<String> stack = trouble.stack().lines().limit(8).toList();
                    report(
                            "throws "
                                    + stack.stream()
                                            .filter(line -> !line.matches("\\s*at (java|jdk)\\..*"))
                                            .limit(2)
                                            .toList(),
                            new Failure(
                                    "It throws, and keeps throwing: " + trouble.cause(),
                                    taken.subList(0, i + 1),
                                    String.join("\n", stack),
                                    "the schema allows this value, or its absence, and the code does not. Handle it, rule it out in the schema, or throw a TerminalException.",
                                    ""));
                }
            }
        }
    }

    /** As opposed to a refusal by the server, or by the operator on purpose. */
    static boolean isBug(Trouble trouble) {
        List<String> stack = trouble.stack().lines().toList();
        if (stack.isEmpty()
                || stack.stream()
                        .anyMatch(
                                line -> line.matches(
                                        "(caused by )?(dev\\.watchkeeper\\..*(Api|Terminal|KindNotServed)Exception|.*KubernetesClientException)"))) {
            return false;
        }
        return !(stack.get(0).equals(IllegalArgumentException.class.getName())
                && (stack.size() < 2 || !stack.get(1).matches("\\s*at (app//)?(java|jdk|io\\.fabric8)\\..*")));
    }

    /**
     * The differences that last; empty if there are none, or if they have been reported.
     *
     * @param subject what they are reported under, with the things that differ
     */
    List<Difference> confirmed(
            String subject, Moment expected, Moment found, BiFunction<State, State, List<Difference>> comparison) {
        List<Difference> first = found.isReached() && expected.isReached()
                ? comparison.apply(expected.state(), found.state())
                : List.of();
        if (first.isEmpty() || failures.containsKey(signature(subject, first))) {
            return List.of();
        }
        Moment expectedAgain = again(expected, Trial.Care.PATIENT);
        learn(expected, expectedAgain);
        Set<String> keys = comparison.apply(expected.state(), found.state()).stream()
                .map(Difference::key)
                .collect(Collectors.toSet());
        if (keys.isEmpty() || !expectedAgain.isReached()) {
            return List.of();
        }
        Moment foundAgain = again(found, Trial.Care.PATIENT);
        if (foundAgain.isReached() && found.fault.equals(Disturbance.NONE)) {
            learn(found, foundAgain);
            comparison.apply(expected.state(), found.state()).forEach(difference -> keys.add(difference.key()));
        }
        List<Difference> lasting = !foundAgain.isReached()
                ? List.of()
                : comparison.apply(expectedAgain.state(), foundAgain.state()).stream()
                        .filter(difference -> keys.contains(difference.key()))
                        .toList();
        unrepeatable += lasting.isEmpty() ? 1 : 0;
        return failures.containsKey(signature(subject, lasting)) ? List.of() : lasting;
    }

    /** Two failures are one if they are about the same things. */
    static String signature(String subject, List<Difference> differences) {
        return subject + differences.stream().map(Difference::thing).collect(Collectors.toCollection(TreeSet::new));
    }

    List<Difference> endStates(State expected, State found) {
        return Difference.between(noise.comparable(expected), noise.comparable(found));
    }

    /** Whether a Job is there says which way was taken, and not where it has led. */
    List<Difference> endsOfTwoWays(State expected, State found) {
        return endStates(expected, found).stream()
                .filter(difference -> !difference.key().matches("Job \\S+ "))
                .toList();
    }

    void report(String signature, Failure failure) {
        firstFound = failures.isEmpty() ? Duration.ofNanos(System.nanoTime() - began) : firstFound;
        failures.merge(
                signature,
                failure,
                (old, fresh) -> fresh.steps().size() < old.steps().size() ? fresh : old);
    }

    int failureCount() {
        return failures.size();
    }

    int unrepeatable() {
        return unrepeatable;
    }

    void throwIfFailed(String coverage) {
        if (!failures.isEmpty()) {
            List<Failure> all = List.copyOf(failures.values());
            throw new AssertionError(IntStream.range(0, all.size())
                    .mapToObj(i -> "Failure " + (i + 1) + " of " + all.size() + ". " + all.get(i))
                    .collect(Collectors.joining(
                            "\n\n",
                            "",
                            "\n\nThe first was found after " + Math.max(1, firstFound.toSeconds()) + " s. "
                                    + coverage)));
        }
    }

    @Override
    public void close() {
        trials.close();
    }
}
