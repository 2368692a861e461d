package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.Exploration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * How a search has ended.
 *
 * @param left what keeps it from a pass, each with the way to get there
 * @param summary what was tried, in a sentence or two
 */
public record Report(List<Failure> failures, List<String> left, Exploration.Coverage coverage, String summary) {
    public enum Verdict {
        PASSED,
        FAILED,
        INCONCLUSIVE
    }

    public Verdict verdict() {
        return !failures.isEmpty() ? Verdict.FAILED : left.isEmpty() ? Verdict.PASSED : Verdict.INCONCLUSIVE;
    }

    /** {@code replay} says how to see a failure again. */
    public String text(Function<Scenario, String> replay) {
        List<String> parts = new ArrayList<>();
        for (Failure failure : failures) {
            parts.add("Failure " + (parts.size() + 1) + " of " + failures.size() + ". "
                    + failure.text(replay.apply(failure.scenario())));
        }
        if (!left.isEmpty()) {
            parts.add((failures.isEmpty()
                            ? "Inconclusive: no failure was found, but not everything was checked."
                            : "Not everything was checked.")
                    + left.stream().map(each -> "\n- " + each).collect(Collectors.joining()));
        }
        parts.add((verdict() == Verdict.PASSED ? "Passed. " : "") + summary);
        return String.join("\n\n", parts);
    }

    /** For a test. */
    public Report requirePass() {
        if (verdict() != Verdict.PASSED) {
            throw new AssertionError(text(Scenario::code));
        }
        return this;
    }
}
