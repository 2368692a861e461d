package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A bug, as it is explained to the operator's author.
 *
 * @param evidence a difference, a stack or the like
 * @param ending the call that makes a {@code CrashTest} of these steps fail; empty if none is needed
 */
record Failure(String headline, List<Step> steps, String evidence, String likelyCause, String ending) {
    @Override
    public String toString() {
        List<String> lines = new ArrayList<>(List.of(headline, "Steps:"));
        IntStream.range(0, steps.size())
                .forEach(i -> lines.add("  " + (i + 1) + ". " + steps.get(i).title()));
        lines.add(evidence);
        lines.add("Likely cause: " + likelyCause);
        if (steps.stream().noneMatch(step -> step.code().isEmpty())) {
            lines.add("To replay it:\n  CrashTest.of(cluster, operator)");
            steps.forEach(
                    step -> lines.add("      ." + (step.unhealthy() ? "unhealthyStep(" : "step(") + step.code() + ")"));
            Stream.of(ending, "run();").filter(call -> !call.isEmpty()).forEach(call -> lines.add("      ." + call));
        }
        return String.join("\n", lines);
    }
}
