package dev.watchkeeper.client.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** How one child has been replaced lately, so that a loop of replacements comes to an end. Thread-safe. */
public final class Replacements {
    public static final int MOST_IN_A_ROW = 3;
    private static final Duration IN_A_ROW = Duration.ofMinutes(10);

    /** A reconciler that puts the time or a random value into the child never wants the same for this long. */
    private static final Duration STEADY = Duration.ofMinutes(1);

    private String accepted = "";

    private String admittedFor = "";
    private UnaryOperator<Write> admitted = UnaryOperator.identity();
    private String ownerState = "";
    private int count;
    private long replacedAt;
    private String replacedFor = "";
    private String wanted = "";
    private long wantedSince;

    /** Notes the fingerprint of an apply that the server has taken for the object with this UID. */
    public synchronized void accepted(String uid, String fingerprint) {
        accepted = uid + fingerprint;
    }

    public synchronized boolean hasAccepted(String uid, String fingerprint) {
        return accepted.equals(uid + fingerprint);
    }

    /** Notes how an apply must be changed to want what admission has made of it in one object. */
    public synchronized void admitted(String uid, String fingerprint, UnaryOperator<Write> change) {
        admittedFor = fingerprint;
        admitted = write -> change.apply(write).only(uid, null);
    }

    /** That change, held to that object; empty for another apply. */
    public synchronized Optional<UnaryOperator<Write>> asAdmitted(String fingerprint) {
        return admittedFor.equals(fingerprint) ? Optional.of(admitted) : Optional.empty();
    }

    public synchronized void forgetAdmitted() {
        admittedFor = "";
    }

    /** Once stopped, replacements go on when the owner is edited, or when something else is steadily wanted. */
    public synchronized boolean mayGoOn(Snapshot<?> owner, String fingerprint, Clock clock) {
        if (!fingerprint.equals(wanted)) {
            wanted = fingerprint;
            wantedSince = clock.nanos();
        }
        String state = owner.generation() > 0 ? Long.toString(owner.generation()) : owner.resourceVersion();
        boolean over = count < MOST_IN_A_ROW
                ? clock.since(replacedAt).compareTo(IN_A_ROW) > 0
                : !fingerprint.equals(replacedFor) && clock.since(wantedSince).compareTo(STEADY) > 0;
        if (over || !state.equals(ownerState)) {
            count = 0;
            ownerState = state;
        }
        return count < MOST_IN_A_ROW;
    }

    public synchronized void replaced(String fingerprint, Clock clock) {
        count++;
        replacedAt = clock.nanos();
        replacedFor = fingerprint;
    }
}
