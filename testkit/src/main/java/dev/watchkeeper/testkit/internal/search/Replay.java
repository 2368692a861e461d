package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.Step;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A crash test: the steps that a user has written, under every fault. */
public final class Replay {
    private Replay() {}

    /**
     * Returns how many faults were tried.
     *
     * @param like a step by which the end must also be reached; {@code unlike} one by which it must not
     */
    public static int run(Setup setup, List<Step> steps, @Nullable Step like, @Nullable Step unlike) {
        try (var judge = new Judge(setup)) {
            Judge.Moment run = judge.first(steps);
            if (like != null) {
                List<Difference> differences =
                        judge.confirmed("like", judge.play(List.of(like), Disturbance.NONE), run, judge::endStates);
                if (!differences.isEmpty()) {
                    judge.report(
                            "like",
                            new Failure(
                                    "The steps do not end like the one given (- that, + these).",
                                    steps,
                                    Difference.describe(differences),
                                    "the end depends on the way there.",
                                    ""));
                }
            }
            if (unlike != null
                    && run.isReached()
                    && Explorer.effects(
                                    judge,
                                    judge.play(List.of(unlike), Disturbance.NONE)
                                            .state(),
                                    run.state(),
                                    run.result())
                            .isEmpty()) {
                judge.report(
                        "unlike",
                        new Failure(
                                "The steps end like the one given.",
                                steps,
                                "Nothing differs but the spec.",
                                "a field is ignored.",
                                ""));
            }
            List<Disturbance> faults =
                    !run.isReached() || !run.result().restless.isEmpty()
                            ? List.of()
                            : IntStream.range(0, steps.size())
                                    .boxed()
                                    .flatMap(step -> FaultSearch.faultsOf(run, step).stream())
                                    .sorted(Comparator.comparing(Disturbance::sort)
                                            .thenComparing(fault -> fault.lastStep() - fault.step()))
                                    .toList();
            var search = new FaultSearch(judge);
            faults.forEach(fault -> search.check(run, fault));
            judge.throwIfFailed("Tried " + faults.size() + " faults in " + judge.trials.played() + " runs.");
            return faults.size();
        }
    }
}
