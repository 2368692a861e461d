package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Step;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * All that is needed to see a failure again.
 *
 * @param other the steps whose end the check compares with; often none
 */
public record Scenario(List<Step> steps, Disturbance fault, Check check, List<Step> other) {
    /** What must hold, beyond what every run is checked for. */
    public enum Check {
        NOTHING_MORE,
        ENDS_LIKE,
        ENDS_UNLIKE,
        KEEPS_GENERATED_VALUES
    }

    public static Scenario of(List<Step> steps, Disturbance fault) {
        return new Scenario(steps, fault, Check.NOTHING_MORE, List.of());
    }

    static Scenario checking(List<Step> steps, Check check, List<Step> other) {
        return new Scenario(steps, Disturbance.NONE, check, other);
    }

    /** As a {@code CrashTest}; empty if the user has written the steps. */
    public String code() {
        if (steps.stream().anyMatch(step -> step.calls().isEmpty())) {
            return "";
        }
        Stream<String> ending = other.stream()
                .limit(1)
                .map(step -> (check == Check.ENDS_LIKE ? "endingLike(" : "endingUnlike(") + step.lambda() + ")");
        return Stream.of(steps.stream().map(Step::code), ending, Stream.of("run();"))
                .flatMap(calls -> calls)
                .collect(Collectors.joining("\n      .", "CrashTest.of(cluster, operator)\n      .", ""));
    }
}
