package dev.watchkeeper.parts.internal.pause;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;

/** Leaves an object alone, and lets it keep its finalizer, while an annotation is true. */
public record Pause<T extends HasMetadata>(String annotation, boolean reportsCondition) implements Part<T> {
    public boolean isOn(Snapshot<T> object) {
        return "true".equalsIgnoreCase(object.annotations().get(annotation));
    }

    @Override
    public boolean observe(Change.OfObject<T> change) {
        return change instanceof Change.Updated<T> update && isOn(update.previous()) != isOn(update.object());
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        return isOn(turn.owner)
                ? rest(turn, Trouble.Sort.PAUSED, "The annotation " + annotation + " is true.")
                : next.run(turn);
    }

    @Override
    public Outcome cleanUp(Turn<T> turn, Next<T> next) throws Exception {
        if (!isOn(turn.owner)) {
            return next.run(turn);
        }
        String message = "It is paused, so its cleanup waits until the annotation " + annotation + " is removed.";
        turn.warning("CleanupPaused", message);
        return rest(turn, Trouble.Sort.CLEANUP_WAITING, message);
    }

    private Outcome rest(Turn<T> turn, Trouble.Sort sort, String message) {
        if (reportsCondition) {
            turn.setCondition("Paused", Conditions.Value.TRUE, "Annotated", message);
        }
        return Outcome.resting(sort, message);
    }
}
