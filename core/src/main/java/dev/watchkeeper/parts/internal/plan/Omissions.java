package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.parts.internal.background.BackgroundWork;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;

/**
 * Names what a plan has not seen: cleanups and long work, which may change something outside, and what follows a failed
 * read.
 */
public final class Omissions<T extends HasMetadata> implements Part<T> {
    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        Outcome outcome = next.run(turn);
        BackgroundWork.Unfinished work = turn.attachments.find(BackgroundWork.Unfinished.class);
        if (!outcome.isDone()) {
            return outcome;
        }
        return work != null
                ? Outcome.resting(Trouble.Sort.WAITING, "a plan does not run its work '" + work.name() + "'")
                : turn.requests
                        .failedRead()
                        .map(cause -> Outcome.resting(Trouble.Sort.HELD_UP, "a read has failed: " + Text.of(cause)))
                        .orElse(outcome);
    }

    @Override
    public Outcome cleanUp(Turn<T> turn, Next<T> next) {
        return Outcome.resting(
                Trouble.Sort.CLEANUP_WAITING,
                "it is being deleted, and a plan does not show what its cleanup would remove");
    }
}
