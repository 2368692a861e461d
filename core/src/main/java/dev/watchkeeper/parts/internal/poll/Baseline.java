package dev.watchkeeper.parts.internal.poll;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One object's last reading, and whether the next calls for a reconcile.
 *
 * <p>Two equal readings do not prove that nothing happened between them: a reconcile may have repaired a drift that has
 * come again. So each change that is seen is confirmed by one more reconcile, at the next periodic reading.
 */
final class Baseline {
    private boolean known;
    private @Nullable Object value;
    private boolean unconfirmed;

    /** For a reading that a reconcile is about to follow anyway. */
    void set(@Nullable Object reading) {
        known = true;
        value = reading;
    }

    /** For a reading just after a reconcile, whose own work any change most likely is. */
    void note(@Nullable Object reading) {
        unconfirmed |= differs(reading);
        set(reading);
    }

    /** For a periodic reading. Says whether to reconcile. */
    boolean check(@Nullable Object reading) {
        boolean due = unconfirmed || differs(reading);
        unconfirmed = differs(reading);
        set(reading);
        return due;
    }

    void doubt() {
        unconfirmed = true;
    }

    boolean awaitsConfirmation() {
        return unconfirmed;
    }

    /** Whether it says no more than that a reading of all objects leaves this one out. */
    boolean isBlank() {
        return value == null && !unconfirmed;
    }

    private boolean differs(@Nullable Object reading) {
        return !known || !Objects.deepEquals(value, reading);
    }
}
