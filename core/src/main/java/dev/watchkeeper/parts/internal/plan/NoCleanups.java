package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;

/** Keeps a plan from running any cleanup, as nobody has promised that one changes nothing outside. */
public final class NoCleanups<T extends HasMetadata> implements Part<T> {
    @Override
    public Outcome cleanUp(Turn<T> turn, Next<T> next) {
        return Outcome.resting(Trouble.Sort.CLEANUP_WAITING, "it is being deleted, and a plan runs no cleanup");
    }
}
