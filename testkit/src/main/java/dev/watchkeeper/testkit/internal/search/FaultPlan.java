package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.StepLog;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Puts the faults of undisturbed runs on the agenda. A pass needs the crashes of the sample; the rest are extras. */
final class FaultPlan {
    private final Judge judge;
    private final Goals goals;
    private final Agenda agenda;
    private final FaultSearch search;

    /** A step whose writes are those of an earlier one has nothing new to show under faults. */
    private final Set<List<Object>> disturbed = new HashSet<>();

    private int tried;

    FaultPlan(Judge judge, Goals goals, Agenda agenda) {
        this.judge = judge;
        this.goals = goals;
        this.agenda = agenda;
        search = new FaultSearch(judge);
    }

    int tried() {
        return tried;
    }

    /** Every part of a search has these steps, so their faults are divided. */
    void addOfSample(Moment run, int step, boolean required) {
        for (Disturbance fault : newFaults(run, step)) {
            if (!goals.isInPart(fault.toString().hashCode())) {
                continue;
            }
            if (required
                    && (fault.sort() == Disturbance.Sort.CRASH_AFTER
                            || fault.sort() == Disturbance.Sort.CRASH_BEFORE)) {
                agenda.require(
                        Agenda.Rank.CRASHES_OF_SAMPLE,
                        idOf(run, fault),
                        "crashes at the sample's writes",
                        () -> check(run, fault, true));
            } else {
                addExtra(run, fault, 1 + laterOf(fault));
            }
        }
    }

    void addOfEdit(Moment run, int step, int later) {
        for (Disturbance fault : newFaults(run, step)) {
            if (fault.sort() == Disturbance.Sort.CRASH_AFTER
                    && fault.target().startsWith("DELETE")
                    && fault.number() == 1
                    && step == 1) {
                agenda.addExtra(
                        Agenda.Rank.CRASHES_AFTER_DELETES,
                        0,
                        idOf(run, fault),
                        "faults",
                        () -> check(run, fault, false));
            } else {
                addExtra(run, fault, later + laterOf(fault));
            }
        }
    }

    /** The faults that let the next step catch up with this one. */
    void addAcross(Moment run, int step, int later, boolean divided) {
        if (!run.isReached()) {
            return;
        }
        boolean fresh = disturbed.add(List.of("across", step, writesOf(run, step)));
        FaultSearch.faultsOf(run, step).stream()
                .filter(fault -> fault.lastStep() == step + 1 && (fresh || !fault.isOvertaken()))
                .filter(fault -> !divided || goals.isInPart(fault.toString().hashCode()))
                .forEach(fault -> addExtra(run, fault, fault.isOvertaken() ? later + 2 : later));
    }

    /** The faults that hide a step from the operator. */
    void addUnseen(Moment run, int step) {
        (run.isReached() ? FaultSearch.faultsOf(run, step) : List.<Disturbance>of())
                .stream()
                        .filter(fault ->
                                fault.sort() == Disturbance.Sort.MISS || fault.sort() == Disturbance.Sort.DELAY)
                        .filter(fault -> goals.isInPart(fault.toString().hashCode()))
                        .forEach(fault -> addExtra(run, fault, 1));
    }

    private List<Disturbance> newFaults(Moment run, int step) {
        boolean fresh = run.isReached()
                && run.result().restless.isEmpty()
                && !(run.steps().get(step).passes().toMillis() > 0
                        && writesOf(run, step).isEmpty())
                && disturbed.add(List.of(run.steps().size(), step, writesOf(run, step)));
        return !fresh
                ? List.of()
                : FaultSearch.faultsOf(run, step).stream()
                        // Without state outside, that is the crash after the write before.
                        .filter(fault -> fault.sort() != Disturbance.Sort.CRASH_BEFORE
                                || !judge.setup.subject().isProcess())
                        .toList();
    }

    private static Set<String> writesOf(Moment run, int step) {
        return run.at(step).log().writes().stream().map(StepLog.Write::request).collect(Collectors.toSet());
    }

    private static int laterOf(Disturbance fault) {
        return switch (fault.sort()) {
            case CRASH_AFTER, MISS, DOWN -> 0;
            case CRASH_BEFORE, DELAY, SKIP -> 1;
            default -> 4;
        };
    }

    private static String idOf(Moment run, Disturbance fault) {
        return run.steps().stream().map(Step::title).toList() + " " + fault;
    }

    private void addExtra(Moment run, Disturbance fault, int later) {
        agenda.addExtra(Agenda.Rank.EXTRAS, later, idOf(run, fault), "faults", () -> check(run, fault, false));
    }

    private void check(Moment run, Disturbance fault, boolean mustStrike) {
        tried += search.check(run, fault, mustStrike) ? 1 : 0;
    }
}
