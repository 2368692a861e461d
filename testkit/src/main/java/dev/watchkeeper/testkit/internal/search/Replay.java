package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.Step;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** Runs steps that are given: a crash test's under every fault, or those of a failure under its own. */
public final class Replay {
    private Replay() {}

    /** The steps of all scenarios are the same. With {@code everyFault}, their own faults do not count. */
    public static Report run(Setup setup, List<Scenario> scenarios, boolean everyFault) {
        try (var judge = new Judge(setup, unused -> {})) {
            List<Step> steps = scenarios.get(0).steps();
            Moment run = judge.first(steps);
            scenarios.stream().filter(any -> run.isReached()).forEach(scenario -> check(judge, run, scenario));
            List<Disturbance> faults =
                    !run.isReached() || !run.result().restless.isEmpty()
                            ? List.of()
                            : !everyFault
                                    ? Stream.of(scenarios.get(0).fault())
                                            .filter(fault -> !fault.equals(Disturbance.NONE))
                                            .toList()
                                    : IntStream.range(0, steps.size())
                                            .boxed()
                                            .flatMap(step -> FaultSearch.faultsOf(run, step).stream())
                                            .sorted(Comparator.comparing(Disturbance::sort)
                                                    .thenComparing(fault -> fault.lastStep() - fault.step()))
                                            .toList();
            var search = new FaultSearch(judge);
            faults.forEach(fault -> search.check(run, fault, !everyFault));
            return judge.verdict.conclude(
                    List.of(),
                    new Exploration.Coverage(List.of(), faults.size(), judge.trials.played(), List.of()),
                    "Tried " + faults.size() + " faults in " + judge.trials.played() + " runs.");
        }
    }

    private static void check(Judge judge, Moment run, Scenario scenario) {
        switch (scenario.check()) {
            case NOTHING_MORE -> {}
            case ENDS_LIKE ->
                judge.differs(
                        "like",
                        judge.play(scenario.other(), Disturbance.NONE),
                        run,
                        judge.compare::endsOfTwoWays,
                        differences -> judge.verdict.report(
                                "like",
                                new Failure(
                                        "These steps end otherwise than this one: "
                                                + scenario.other().get(0).title() + " (- the one step, + these steps).",
                                        scenario,
                                        Difference.describe(differences),
                                        "the end depends on the way there.")));
            case ENDS_UNLIKE -> {
                Set<ObjectNode> owners = run.state().things().stream()
                        .filter(thing -> thing.source().isObject()
                                && !thing.provided()
                                && !run.result()
                                        .made
                                        .contains(thing.source()
                                                .at("/metadata/uid")
                                                .asString()))
                        .map(thing -> (ObjectNode) thing.source())
                        .collect(Collectors.toSet());
                Moment other = judge.play(scenario.other(), Disturbance.NONE);
                if (other.isReached()
                        && judge.compare
                                .effects(other.state(), run.state(), owners)
                                .isEmpty()) {
                    judge.verdict.report(
                            "unlike",
                            new Failure(
                                    "These steps end just like this one: "
                                            + scenario.other().get(0).title() + ".",
                                    scenario,
                                    "Nothing differs but the spec.",
                                    "a field is ignored."));
                }
            }
            case KEEPS_GENERATED_VALUES ->
                judge.compare
                        .renewed(run.at(0).state(), run.state())
                        .forEach(key -> judge.verdict.report(
                                "renewed",
                                new Failure(
                                        "A generated value is made anew.",
                                        scenario,
                                        key + " has changed",
                                        "it is generated whenever the spec changes.")));
        }
    }
}
