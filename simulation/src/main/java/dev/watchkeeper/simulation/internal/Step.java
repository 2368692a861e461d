package dev.watchkeeper.simulation.internal;

import java.util.Locale;

/**
 * One thing that happens in a history.
 *
 * @param subject which object, server or replica it happens to
 * @param seconds how long it lasts, if it does
 */
public record Step<A extends Enum<A>>(long atMillis, A action, int subject, int seconds) {
    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%9.3f s  %s #%d (%d s)", atMillis / 1000.0, action, subject, seconds);
    }
}
