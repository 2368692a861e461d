package dev.watchkeeper.client.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Asks the server whether the reconciled object is being deleted, which our cache may be the last to know. */
public final class OwnerCheck {
    /** One answer serves the brand-new children that are made within this time. */
    private static final Duration REUSE = Duration.ofSeconds(1);

    /** How far a deletion has come. */
    public enum State {
        ALIVE,
        /** It waits for finalizers other than the server's. */
        DELETING,
        /** The garbage collector is orphaning its children, or deleting them in the foreground. */
        COLLECTING,
        GONE;

        public static State of(Metadata object) {
            return object.deletionTime() == null
                    ? ALIVE
                    : object.finalizers().contains("orphan")
                                    || object.finalizers().contains("foregroundDeletion")
                            ? COLLECTING
                            : DELETING;
        }
    }

    private record Answer(State state, Deadline until) {}

    private final Snapshot<?> owner;
    private final Supplier<@Nullable Observed> reader;
    private final Clock clock;
    private volatile @Nullable Answer last;

    OwnerCheck(Snapshot<?> owner, Supplier<@Nullable Observed> reader, Clock clock) {
        this.owner = owner;
        this.reader = reader;
        this.clock = clock;
    }

    State cached() {
        return State.of(Packed.of(owner).metadata());
    }

    public State now() {
        State state = cached();
        if (state != State.COLLECTING) {
            Observed live = reader.get();
            state = live == null ? state : live.hasUid(owner.uid()) ? State.of(live.metadata()) : State.GONE;
        }
        last = new Answer(state, Deadline.after(clock, REUSE));
        return state;
    }

    public State recently() {
        Answer known = last;
        return known != null && !known.until().hasPassed() ? known.state() : now();
    }
}
