package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.StepLog;
import dev.watchkeeper.testkit.internal.run.Trial;
import java.util.List;

/** A state that a run reaches after one of its steps. */
record Moment(List<Step> steps, Disturbance fault, Trial.Result result, int step) {
    boolean isReached() {
        return step < result.states.size();
    }

    State state() {
        return result.states.get(step);
    }

    StepLog log() {
        return result.logs.get(step);
    }

    Moment at(int other) {
        return new Moment(steps, fault, result, other);
    }

    List<Step> taken() {
        return steps.subList(0, step + 1);
    }

    /** As if the run had had no later step. */
    Moment alone() {
        return new Moment(taken(), fault, result, step);
    }
}
