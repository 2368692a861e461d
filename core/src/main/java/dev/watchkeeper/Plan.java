package dev.watchkeeper;

import dev.watchkeeper.parts.internal.plan.PlanReport;

/** What a manager's controllers would do to the cluster now. Immutable. Secrets' values are not in it. */
public final class Plan {
    private final PlanReport report;

    Plan(PlanReport report) {
        this.report = report;
    }

    /**
     * Whether everything was planned, and nothing would change. A sweep, or a controller that is not plannable, makes
     * it false.
     */
    public boolean isEmpty() {
        return report.isEmpty();
    }

    /** For a program: {@code changes}, {@code failures} and {@code notPlanned}, as the manual describes them. */
    public String toJson() {
        return report.json();
    }

    /** For a person: what would be created, changed, replaced or deleted for each object, and which Pods would roll. */
    @Override
    public String toString() {
        return report.text();
    }
}
