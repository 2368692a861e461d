package dev.watchkeeper.informer;

import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import java.time.Duration;

/** What a handler is promised when it cannot keep up, or its process dies. Immutable; not for users to implement. */
public interface Delivery {
    /** The default. Past a backlog of 1,024, changes to one object are merged and marked so. */
    static Delivery coalesced() {
        return DeliverySpec.COALESCED;
    }

    /** Nothing is merged: the handler gets a watch of its own, which waits for it. */
    static Delivery everyChange() {
        return new DeliverySpec(DeliverySpec.Mode.EVERY_CHANGE, "handler", null);
    }

    /**
     * Like {@link #everyChange()}, and across restarts. A change is acknowledged when the handler returns, and repeated
     * with backoff while it throws. After a restart the handler gets what it has not acknowledged, at least once. Needs
     * a {@link StateStore}; under leader election, only the leader delivers.
     *
     * @param name what the subscriber's progress is stored under
     */
    static Delivery durable(String name) {
        return new DeliverySpec(DeliverySpec.Mode.DURABLE, name, null);
    }

    /** Names the handler in logs, metrics and findings; a durable one also in its store. */
    Delivery named(String name);

    /** Replays the cache as {@link Change.Resynced} every period, give or take a tenth. Off by default. */
    Delivery withResync(Duration period);
}
