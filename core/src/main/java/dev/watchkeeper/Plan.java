package dev.watchkeeper;

import dev.watchkeeper.parts.internal.plan.PlanReport;

/** What a manager's controllers would do to the cluster now. Immutable. Secrets' values are not in it. */
public final class Plan {
    private final PlanReport report;

    Plan(PlanReport report) {
        this.report = report;
    }

    /**
     * Whether nothing in the cluster would change, and every object of a plannable controller could be planned. It says
     * nothing of other controllers or of sweeps, which the plan lists as not planned.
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
