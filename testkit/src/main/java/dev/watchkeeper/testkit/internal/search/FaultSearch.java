package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Plays a scenario again under a fault, which must change neither its end nor what happens to the children on the way.
 */
final class FaultSearch {
    private final Judge judge;

    FaultSearch(Judge judge) {
        this.judge = judge;
    }

    /** Every fault that can strike one step of an undisturbed run. */
    static List<Disturbance> faultsOf(Moment run, int step) {
        List<Disturbance> faults = new ArrayList<>();
        for (Disturbance.Sort sort : Disturbance.Sort.values()) {
            switch (sort) {
                case NONE -> {}
                case MISS ->
                    IntStream.range(step, run.steps().size())
                            .forEach(last -> faults.add(new Disturbance(sort, step, last, "")));
                case DOWN -> faults.add(new Disturbance(sort, step, 0, ""));
                case DELAY, SKIP ->
                    changing(run, step).forEach(plural -> faults.add(new Disturbance(sort, step, 0, plural)));
                default -> {
                    Map<String, Integer> counts = new HashMap<>();
                    run.at(step).log().writes().stream()
                            .map(write -> new Disturbance(
                                    sort, step, counts.merge(write.target(), 1, Integer::sum), write.target()))
                            .filter(fault -> fault.lastStep() < run.steps().size())
                            .forEach(faults::add);
                }
            }
        }
        return faults;
    }

    /** The watched kinds of which a step changes any object. */
    private static List<String> changing(Moment run, int step) {
        return run.result().watched.stream()
                .filter(run.result().changed.get(step)::contains)
                .toList();
    }

    /**
     * Says whether the fault has struck. An operator may need fewer writes of one sort than it did before. If it makes
     * none, that is a doubt where the fault {@code mustStrike}.
     */
    boolean check(Moment undisturbed, Disturbance fault, boolean mustStrike) {
        Moment disturbed = judge.play(undisturbed.steps(), fault);
        if (mustStrike && isMissed(disturbed)) {
            disturbed = judge.play(undisturbed.steps(), fault);
            if (isMissed(disturbed) && fault.number() == 1) {
                judge.verdict.doubt(
                        fault.toString(),
                        "The operator did not make the same writes twice, so " + fault.describe("") + " never struck.");
            } else if (isMissed(disturbed)) {
                judge.verdict.neverStruck(fault);
            }
        }
        Moment found = disturbed;
        judge.differs("fault", undisturbed, found, (one, other) -> compare(one, other, fault), differences -> {
            String signature = Verdict.signature("fault", differences);
            report(signature, found, differences, found.state());
            report(signature, shrink(found, signature), differences, found.state());
        });
        return !isMissed(found);
    }

    private static boolean isMissed(Moment disturbed) {
        return disturbed.fault().isOfWrite() && disturbed.result().struck.isEmpty();
    }

    private void report(String signature, Moment run, List<Difference> differences, State end) {
        judge.verdict.report(
                signature,
                new Failure(
                        "The end state differs after " + run.fault().describe(run.result().struck)
                                + " (- undisturbed, + disturbed).",
                        Scenario.of(run.steps(), run.fault()),
                        Difference.describe(differences) + Judge.troublesOf(end),
                        cause(run.fault(), differences, end)));
    }

    /** Drops each step that the failure does not need. */
    private Moment shrink(Moment failing, String signature) {
        Moment smallest = failing;
        for (int drop = failing.steps().size() - 1; drop >= 0; drop--) {
            Disturbance fault = smallest.fault();
            // Without the step that creates the owner, the next one would do so, with other writes.
            if (drop > fault.lastStep() || (drop < fault.step() && (drop > 0 || !fault.isOfWrite()))) {
                List<Step> fewer = new ArrayList<>(smallest.steps());
                fewer.remove(drop);
                Moment undisturbed = judge.playQuietly(fewer, Disturbance.NONE);
                Moment disturbed = judge.playQuietly(fewer, drop < fault.step() ? fault.oneStepEarlier() : fault);
                if (undisturbed.isReached()
                        && disturbed.isReached()
                        && Verdict.signature("fault", compare(undisturbed.state(), disturbed.state(), fault))
                                .equals(signature)) {
                    smallest = disturbed;
                }
            }
        }
        return smallest;
    }

    private List<Difference> compare(State expected, State found, Disturbance fault) {
        List<Difference> differences = new ArrayList<>(
                fault.hidesNothing()
                        ? judge.compare.endStates(expected, found)
                        : judge.compare.endsOfTwoWays(expected, found));
        Set<String> differing = differences.stream().map(Difference::thing).collect(Collectors.toSet());
        Map<String, int[]> counts = new TreeMap<>();
        for (int side = 0; side < 2; side++) {
            for (Map.Entry<String, State.History> each :
                    (side == 0 ? expected : found).histories().entrySet()) {
                int[] count = counts.computeIfAbsent(judge.noise.plain(each.getKey()), unused -> new int[6]);
                count[side] += each.getValue().made();
                count[2 + side] += each.getValue().deleted();
                count[4 + side] += Math.min(1, each.getValue().rolls());
            }
        }
        counts.keySet().removeAll(differing);
        // An operator that misses a state rightly does less. One that is overtaken may do anything on the way.
        if (!fault.isOvertaken()) {
            counts.forEach((title, count) -> {
                for (int i = 0; i < 3; i++) {
                    boolean more = count[2 * i + 1] > count[2 * i];
                    if (more ? i < 2 : fault.hidesNothing() && count[2 * i + 1] < count[2 * i]) {
                        differences.add(new Difference(
                                title + " was "
                                        + List.of("made", "deleted", "rolled").get(i),
                                count[2 * i] + " times",
                                count[2 * i + 1] + " times"));
                    }
                }
            });
            found.histories()
                    .forEach((title, history) -> history.values().forEach((path, values) -> {
                        State.History usual = expected.histories().get(title);
                        int usualCount = usual == null
                                ? Integer.MAX_VALUE
                                : usual.values().getOrDefault(path, values).size();
                        if (judge.noise.isGenerated(title, path) && values.size() > usualCount) {
                            differences.add(new Difference(
                                    title + " was given a new " + path,
                                    usualCount + " times",
                                    values.size() + " times"));
                        }
                    }));
        }
        return differences;
    }

    private static String cause(Disturbance fault, List<Difference> differences, State end) {
        if (fault.hidesNothing()
                && end.troubles().stream().anyMatch(trouble -> !trouble.stack().isEmpty())) {
            return "a step that is repeated fails, as it finds its own work done. Treat that as success.";
        }
        if (differences.stream()
                .anyMatch(each -> each.key().contains("given a new")
                        || String.valueOf(each.expected()).startsWith("<the same"))) {
            return "a random value is made anew until some later write has succeeded. Store it first, and use what is stored.";
        }
        if (differences.stream()
                        .anyMatch(each -> each.expected() == null && each.key().endsWith(" "))
                && fault.hidesNothing()) {
            return "something is made, and recorded only afterwards. Derive its name from the owner, or look for it before you make it.";
        }
        return switch (fault.sort()) {
            case CRASH_AFTER, CRASH_BEFORE, FAIL, LOSE_ANSWER ->
                "one check guards two writes, or progress is kept in memory. Let each write depend on its own effect being absent.";
            case DELAY ->
                "a decision rests on one cache being as current as another. Let the kind trigger, and decide again each time.";
            case CRASH_AND_OVERTAKE ->
                "something is undone only if the status records it, and the crash came before that record. Decide from the children, not from the status.";
            case OVERTAKE ->
                "a reconcile acts on an object that has since changed or gone, and no later one undoes that.";
            default ->
                "the operator relies on seeing a state that passes, or acts on a name that now belongs to a successor. Decide from the present state, and use a finalizer.";
        };
    }
}
