package dev.watchkeeper.cli.doctor.internal;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.runtime.internal.Text;
import java.util.ArrayList;
import java.util.List;

/**
 * What is wrong with an operator, and what to look at {@code next}. {@code notDone} tells of objects that fail or wait,
 * which is a finding only once it has lasted. {@code elsewhere} names the replicas for which this one cannot answer.
 */
public record Verdict(List<Finding> findings, List<String> notDone, List<String> next, List<String> elsewhere) {
    public List<String> describe() {
        List<String> lines = new ArrayList<>(
                findings.isEmpty()
                        ? List.of(
                                elsewhere.isEmpty()
                                        ? "No findings."
                                        : "This replica has no findings of its own, and cannot answer for the others.")
                        : List.of());
        for (Finding finding : findings) {
            lines.add(finding.severity() + " " + finding.code() + ": " + finding.subject()
                    + (finding.certain() ? " (certain)" : " (likely)"));
            finding.evidence().lines().forEach(line -> lines.add("  " + line));
            lines.add("  Remedy: " + finding.remedy());
        }
        if (!notDone.isEmpty()) {
            lines.add("Objects that are not done:");
            notDone.forEach(line -> lines.add("  " + line));
        }
        lines.addAll(elsewhere);
        next.forEach(step -> lines.add("Next: " + step));
        return lines.stream().map(line -> Text.line(line, 4000)).toList();
    }
}
