package dev.watchkeeper.client.internal.ownership;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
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

    private record Answer(State state, boolean changed, Deadline until) {}

    private final Snapshot<?> owner;
    private final Supplier<@Nullable Observed> reader;
    private final Clock clock;
    private volatile @Nullable Answer last;
    private volatile String writtenAs = "";
    private volatile boolean outdated;
    private volatile @Nullable Deadline unreplacedUntil;

    public OwnerCheck(Snapshot<?> owner, Supplier<@Nullable Observed> reader, Clock clock) {
        this.owner = owner;
        this.reader = reader;
        this.clock = clock;
    }

    public Key key() {
        return owner.key();
    }

    public State cached() {
        return State.of(Packed.of(owner).metadata());
    }

    /** Notes our own write to the owner, which is no news. */
    public Written wrote(Written result) {
        writtenAs = result.metadata().resourceVersion();
        return result;
    }

    public State now() {
        Observed live = cached() == State.COLLECTING ? null : reader.get();
        State state = live == null ? cached() : live.hasUid(owner.uid()) ? State.of(live.metadata()) : State.GONE;
        last = new Answer(state, live != null && state != State.GONE && differs(live), Deadline.after(clock, REUSE));
        return state;
    }

    /** Where a kind has generations, a new status alone makes no difference. */
    private boolean differs(Observed live) {
        Metadata now = live.metadata();
        return now.generation() != owner.generation()
                || !(now.resourceVersion().equals(owner.resourceVersion())
                        || now.resourceVersion().equals(writtenAs)
                        || (now.generation() > 0
                                && now.labels().equals(owner.labels())
                                && live.annotations().equals(owner.annotations())));
    }

    /**
     * Whether a child may go on the word of this reconcile: its owner is still as it was, and the collector is not at
     * work.
     */
    public boolean stillDecides() {
        State state = recently();
        outdated |= requireNonNull(last).changed();
        return !outdated && state != State.COLLECTING && state != State.GONE;
    }

    /** Whether a child was spared because the owner had changed, so that it must be reconciled again. */
    public boolean wasOutdated() {
        return outdated;
    }

    public State recently() {
        Answer known = last;
        return known != null && !known.until().hasPassed() ? known.state() : now();
    }

    /** Whether a cleanup may take the owner's children: no successor, as after a restore, has inherited them. */
    public boolean hasNoSuccessor() {
        Deadline known = unreplacedUntil;
        if (known == null || known.hasPassed()) {
            Observed live = reader.get();
            if (live == null) {
                throw new Refusal.Thrown(
                        Refusal.Reason.NOT_CURRENT,
                        owner.key() + " may not be read, so it is not known whether it has a successor");
            }
            if (live.exists() && !live.hasUid(owner.uid())) {
                return false;
            }
            unreplacedUntil = Deadline.after(clock, REUSE);
        }
        return true;
    }
}
