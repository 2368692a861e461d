package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.Manager;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import java.net.URL;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What needs no other run to be seen: an operator that does not settle, a broken invariant, and a bug that throws. */
final class RunChecks {
    private RunChecks() {}

    /** By a signature that is the same for each time that one bug shows. */
    static Map<String, Failure> of(Moment moment, Setup setup) {
        Map<String, Failure> failures = new LinkedHashMap<>();
        Trial.Result result = moment.result();
        List<Step> taken = moment.steps().subList(0, Math.max(1, result.states.size()));
        Scenario scenario = Scenario.of(taken, moment.fault());
        String fault = moment.fault().equals(Disturbance.NONE)
                ? ""
                : " after " + moment.fault().describe(result.struck);
        if (!result.restless.isEmpty()) {
            failures.put(
                    "restless",
                    new Failure(
                            "It does not settle" + fault + ": it writes again although nothing has changed.",
                            scenario,
                            result.restless.stream()
                                    .map(field -> field.replaceAll("run-\\w{5}", State.NAMESPACE))
                                    .limit(10)
                                    .collect(Collectors.joining("\n  ", "Changing:\n  ", "")),
                            "a time, a counter or a random value is written at every reconcile. Write it only when something else changes, or leave it out with "
                                    + setup.option("ignoring", "--ignore") + "."));
        }
        if (result.broken != null) {
            failures.put(
                    "invariant " + result.broken.getKey(),
                    new Failure(
                            "The invariant '" + result.broken.getKey() + "' does not hold" + fault + ".",
                            scenario,
                            result.broken.getValue(),
                            "the operator comes to rest in a state that you have ruled out. A replay needs the same invariant(...)."));
        }
        for (int i = 0; i < result.states.size() && i < taken.size() && fault.isEmpty(); i++) {
            for (Trouble trouble : result.states.get(i).troubles()) {
                if (isBug(trouble)) {
                    List<String> stack = trouble.stack().lines().limit(8).toList();
                    failures.putIfAbsent(
                            "throws "
                                    + stack.stream()
                                            .filter(line -> !line.matches("\\s*at (java|jdk)\\..*"))
                                            .limit(2)
                                            .toList(),
                            new Failure(
                                    (setup.subject().isProcess() ? "It crashes: " : "It throws, and keeps throwing: ")
                                            + trouble.cause(),
                                    Scenario.of(taken.subList(0, i + 1), Disturbance.NONE),
                                    String.join("\n", stack),
                                    "the schema allows this value, or its absence, and the code does not. Handle it, rule it out in the schema, or refuse it "
                                            + (setup.subject().isProcess()
                                                    ? "in the status."
                                                    : "with a TerminalException.")));
                }
            }
        }
        return failures;
    }

    /** As opposed to a refusal by the server, or by the operator on purpose. */
    static boolean isBug(Trouble trouble) {
        return !trouble.stack().isEmpty()
                && !isRefusal(trouble)
                && trouble.stack()
                        .lines()
                        .noneMatch(
                                line -> line.matches(
                                        "(caused by )?(dev\\.watchkeeper\\..*(Api|Terminal|KindNotServed)Exception|.*KubernetesClientException)"));
    }

    /** An {@code IllegalArgumentException} is one only if the operator's own code throws it. */
    static boolean isRefusal(Trouble trouble) {
        List<String> stack = trouble.stack().lines().limit(2).toList();
        if (stack.isEmpty() || !stack.get(0).equals(IllegalArgumentException.class.getName())) {
            return trouble.sort() == Trouble.Sort.STALLED
                    && (stack.isEmpty() || stack.get(0).endsWith("TerminalException"));
        }
        return stack.size() < 2
                || !isOfLibrary(
                        stack.get(1).replaceFirst("^\\s*at (\\S*/)?", "").replaceFirst("\\.[^.]+\\(.*", ""));
    }

    private static boolean isOfLibrary(String type) {
        if (type.matches("(java|jdk|io\\.fabric8|dev\\.watchkeeper\\.workloads)\\..*")) {
            return true;
        }
        URL file = Manager.class.getResource("/" + type.replace('.', '/') + ".class");
        String core =
                String.valueOf(Manager.class.getResource("Manager.class")).replace("dev/watchkeeper/Manager.class", "");
        return type.startsWith("dev.watchkeeper.") && String.valueOf(file).startsWith(core);
    }
}
