package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A bug, as it is explained to the operator's author.
 *
 * @param evidence a difference, a stack or the like
 */
public record Failure(String headline, Scenario scenario, String evidence, String likelyCause) {
    public String text(String replay) {
        List<String> lines = new ArrayList<>(List.of(headline, "Steps:"));
        List<Step> steps = scenario.steps();
        IntStream.range(0, steps.size())
                .forEach(i -> lines.add("  " + (i + 1) + ". " + steps.get(i).title()));
        lines.add(evidence);
        lines.add("Likely cause: " + likelyCause);
        if (!replay.isEmpty()) {
            lines.add("To replay it:\n  " + replay);
        }
        return String.join("\n", lines);
    }
}
