package dev.watchkeeper.testkit.internal.run;

import java.util.EnumSet;

/**
 * One fault in a run. Steps count from 0, and a step's writes from 1.
 *
 * @param number which of the step's writes to the target, or the last step that is missed
 * @param target a write's, or the resource whose watch is struck
 */
public record Disturbance(Sort sort, int step, int number, String target) {
    public static final Disturbance NONE = new Disturbance(Sort.NONE, 0, 0, "");

    /** The likeliest to find a bug come first. */
    public enum Sort {
        NONE,
        CRASH_AFTER,
        CRASH_BEFORE,
        /** No watch shows anything of some steps, and then the informers list again. */
        MISS,
        /** One kind's watch lags during a step. */
        DELAY,
        /** The operator is down during a step. */
        DOWN,
        /** One kind's watch shows nothing of a step, and then its informers list again. */
        SKIP,
        FAIL,
        LOSE_ANSWER,
        /** The next step comes just before a write. */
        OVERTAKE,
        /** A crash after a write, and the next step before the restart. */
        CRASH_AND_OVERTAKE
    }

    /** Whether the operator still sees every state, and so has to do all that it does undisturbed. */
    public boolean hidesNothing() {
        return EnumSet.of(Sort.CRASH_AFTER, Sort.CRASH_BEFORE, Sort.FAIL, Sort.LOSE_ANSWER)
                .contains(sort);
    }

    public boolean isOvertaken() {
        return sort == Sort.OVERTAKE || sort == Sort.CRASH_AND_OVERTAKE;
    }

    public boolean isOfWrite() {
        return hidesNothing() || isOvertaken();
    }

    boolean strikesBeforeWrite() {
        return sort == Sort.CRASH_BEFORE || sort == Sort.FAIL || sort == Sort.OVERTAKE;
    }

    boolean holdsWatches() {
        return sort == Sort.MISS || sort == Sort.DELAY || sort == Sort.SKIP;
    }

    /** The last step that it strikes. */
    public int lastStep() {
        return sort == Sort.MISS ? number : isOvertaken() ? step + 1 : step;
    }

    /** The same fault once a step before it has been dropped. */
    public Disturbance oneStepEarlier() {
        return new Disturbance(sort, step - 1, sort == Sort.MISS ? number - 1 : number, target);
    }

    /** {@code write} says which one it struck, if any. */
    public String describe(String write) {
        String which =
                (write.isEmpty() ? "write " + number + " of " + target.strip() : write) + ", in step " + (step + 1);
        return switch (sort) {
            case NONE -> "no fault";
            case CRASH_AFTER -> "a crash following " + which;
            case CRASH_BEFORE -> "a crash just before " + which;
            case FAIL -> "a failure of " + which;
            case LOSE_ANSWER -> "losing the answer to " + which;
            case OVERTAKE -> "step " + (step + 2) + " coming just before " + which;
            case CRASH_AND_OVERTAKE ->
                "a crash following " + which + ", and step " + (step + 2) + " before the restart";
            case DELAY -> "delaying the watch of " + target + " during step " + (step + 1);
            case SKIP -> "missing the events of " + target + " in step " + (step + 1) + " and relisting";
            case DOWN -> "the operator being down during step " + (step + 1);
            case MISS ->
                "missing the events of "
                        + (step == number ? "step " + (step + 1) : "steps " + (step + 1) + " to " + (number + 1))
                        + " and relisting";
        };
    }
}
