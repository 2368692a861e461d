package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import java.time.Duration;
import java.util.List;

/** Drives a controller by hand, for a test kit or a plan. */
public record ControllerDriver(RunningController<?> controller) {
    public Permit toBegin(Key key) {
        return controller.kernel.toBegin(key);
    }

    /** Waits until the caches have all that the server has now. */
    public void catchUp(String namespace) throws InterruptedException {
        controller.kernel.caches.catchUp(
                namespace, controller.kernel.services.clock().nanos());
    }

    /** Takes a key's turn on the calling thread. The controller has not been started. */
    public Outcome run(Key key, Trigger reason) {
        Refusal refusal = toBegin(key).refusal();
        return refusal != null
                ? new Outcome.Refused(refusal)
                : controller.runIfOurs(new WorkQueue.Item<>(key, WorkQueue.Priority.URGENT, List.of(reason), 0));
    }

    /** Whether nothing is due or running. */
    public boolean isIdle() {
        return controller.kernel.queue.stats().isIdle()
                && !controller.isAtWorkOn(key -> true)
                && controller.kernel.periodic.isIdle();
    }

    /** As if enough time had passed for every retry, delay and periodic job. */
    public void hurry() {
        controller.kernel.queue.hurry(key -> true);
        controller.kernel.periodic.hurry();
    }

    /** As if this much time had passed for every retry and delay. */
    public void advance(Duration time) {
        controller.kernel.queue.advance(time, Triggers.EXTERNAL);
    }
}
