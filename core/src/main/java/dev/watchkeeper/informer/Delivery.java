package dev.watchkeeper.informer;

import dev.watchkeeper.transport.internal.Backoff;
import dev.watchkeeper.transport.internal.Text;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a handler is promised when it cannot keep up, or its process dies. Immutable. */
public final class Delivery {
    /** The three promises, weakest first. */
    public enum Mode {
        COALESCED,
        EVERY_CHANGE,
        DURABLE
    }

    private final Mode mode;
    private final String name;
    private final @Nullable Duration resync;

    private Delivery(Mode mode, String name, @Nullable Duration resync) {
        if (!name.matches("[A-Za-z0-9][A-Za-z0-9._/-]{0,252}")) {
            throw new IllegalArgumentException(
                    "a subscriber's name takes up to 253 letters, digits and ._/-, not '" + Text.line(name, 300) + "'");
        }
        this.mode = mode;
        this.name = name;
        this.resync = resync;
    }

    /** The default. Past a backlog of 1,024, changes to one object are merged and marked so. */
    public static Delivery coalesced() {
        return new Delivery(Mode.COALESCED, "handler", null);
    }

    /** Nothing is merged: the handler gets a watch of its own, which waits for it. */
    public static Delivery everyChange() {
        return new Delivery(Mode.EVERY_CHANGE, "handler", null);
    }

    /**
     * Like {@link #everyChange()}, and across restarts. A change is acknowledged when the handler returns, and repeated
     * with backoff while it throws. After a restart the handler gets what it has not acknowledged, at least once. Needs
     * a {@link StateStore}; under leader election, only the leader delivers.
     *
     * @param name what the subscriber's progress is stored under
     */
    public static Delivery durable(String name) {
        return new Delivery(Mode.DURABLE, name, null);
    }

    /** Names the handler in logs, metrics and findings. */
    public Delivery named(String name) {
        return new Delivery(mode, name, resync);
    }

    /** Replays the cache as {@link Change.Resynced} every period, give or take a tenth. Off by default. */
    public Delivery withResync(Duration period) {
        return new Delivery(mode, name, Backoff.positive("the resync period", period));
    }

    public Mode mode() {
        return mode;
    }

    public String name() {
        return name;
    }

    public Optional<Duration> resync() {
        return Optional.ofNullable(resync);
    }
}
