package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.runtime.internal.Refusal;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** One reconcile as an observation, which is the parent of whatever its worker observes meanwhile. */
public final class ReconcileSpan {
    private ReconcileSpan() {}

    public static Outcome around(
            ObservationRegistry registry, String controller, Attempt attempt, Supplier<Outcome> work) {
        List<Trigger> triggers = attempt.item.reasons();
        Observation span = Observation.createNotStarted("watchkeeper.reconcile", registry)
                .contextualName("reconcile " + controller)
                .lowCardinalityKeyValue("controller", controller)
                .lowCardinalityKeyValue("trigger", triggers.get(0).type().name().toLowerCase(Locale.ROOT))
                .lowCardinalityKeyValue("outcome", "none")
                .highCardinalityKeyValue("object", attempt.key.toString())
                .highCardinalityKeyValue(
                        "triggers", triggers.stream().map(Trigger::toString).collect(Collectors.joining(", ")))
                .highCardinalityKeyValue("reconcile.id", attempt.id)
                .start();
        try (Observation.Scope ignored = span.openScope()) {
            Outcome outcome = work.get();
            if (outcome instanceof Outcome.Failed failure
                    && Refusal.waitIn(failure.cause()).isEmpty()) {
                span.lowCardinalityKeyValue("outcome", "error").error(attempt.secrets.hideIn(failure.cause()));
            } else if (outcome instanceof Outcome.Succeeded) {
                span.lowCardinalityKeyValue("outcome", "success");
            }
            return outcome;
        } finally {
            span.stop();
        }
    }
}
