package dev.watchkeeper.parts.internal.finalizer;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Puts the finalizer on before an object's first reconcile, and takes it off after its cleanup. */
public final class Finalization<T extends HasMetadata> implements Part<T> {
    private final Finalizer<T> finalizer;
    private final Unselected<T> unselected;
    private final Predicate<Snapshot<T>> isPaused;
    private final Function<Snapshot<T>, Map<String, @Nullable String>> annotations;

    /** {@code annotations} are those that other parts will need in a cleanup; a null value removes one. */
    public Finalization(
            Finalizer<T> finalizer,
            Unselected<T> unselected,
            Predicate<Snapshot<T>> isPaused,
            Function<Snapshot<T>, Map<String, @Nullable String>> annotations) {
        this.finalizer = finalizer;
        this.unselected = unselected;
        this.isPaused = isPaused;
        this.annotations = annotations;
    }

    @Override
    public boolean observe(Change.OfObject<T> change) {
        unselected.followNamespace(change);
        return finalizer.holdsUp(change.object())
                || (change instanceof Change.Updated<T> update
                        && !finalizer.isCurrent(update.object())
                        && finalizer.isOn(update.previous().finalizers()));
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        return handle(turn, next, false);
    }

    /** {@code stamped}: the annotations have just been written. A transform or admission may hide them all the same. */
    private Outcome handle(Turn<T> turn, Next<T> next, boolean stamped) throws Exception {
        Snapshot<T> object = turn.owner;
        if (object.deletionTime().isPresent()) {
            return finalizer.holdsUp(object) ? finish(turn, next) : heldByOthers(turn);
        }
        Map<String, @Nullable String> stamps = missingStamps(object);
        if (isPaused.test(object) || (finalizer.isCurrent(object) && (stamps.isEmpty() || stamped))) {
            return next.run(turn);
        }
        // Before the finalizer goes on: an object that cannot be reconciled has nothing to clean up.
        turn.decode();
        turn.state.lastFit = object;
        Observed stored = new FinalizerPatch(finalizer, object, turn.clients()).add(stamps);
        if (stored != null) {
            turn.site.checkKept(stamps, stored);
        }
        Snapshot<T> now = turn.site.caches.primaries().peek(object.key());
        // Unless it is ours to see with the finalizer on, someone has changed it, and that change triggers again.
        return stored == null
                        || now == null
                        || !now.uid().equals(object.uid())
                        || now.deletionTime().isPresent()
                        || !finalizer.isCurrent(now)
                ? new Outcome.Nothing()
                : handle(turn.at(now), next, true);
    }

    private Map<String, @Nullable String> missingStamps(Snapshot<T> object) {
        Map<String, @Nullable String> stamps = new TreeMap<>(annotations.apply(object));
        stamps.putAll(object.namespace().isEmpty() ? Map.of() : unselected.scope.stamp());
        if (!stamps.isEmpty()) {
            Map<String, String> present = object.annotations();
            stamps.entrySet().removeIf(stamp -> Objects.equals(stamp.getValue(), present.get(stamp.getKey())));
        }
        return stamps;
    }

    /** If the controller has been renamed, nothing else would ever say what the object waits for. */
    private Outcome heldByOthers(Turn<T> turn) {
        return turn.owner.finalizers().stream()
                .filter(name -> name.matches("watchkeeper\\.dev/.+-children"))
                .map(name -> Outcome.resting(
                        Trouble.Sort.CLEANUP_WAITING,
                        "it is held by another controller's finalizer " + name + "; if " + turn.site.spec.name
                                + " replaces that controller, name it in formerManagers"))
                .findFirst()
                .orElse(new Outcome.Nothing());
    }

    private Outcome finish(Turn<T> turn, Next<T> next) throws Exception {
        Snapshot<T> object = turn.owner;
        if (turn.unselected && !unselected.hasBeenOurs(object)) {
            return Outcome.resting(
                    Trouble.Sort.CLEANUP_WAITING,
                    "its namespace is not selected, and its finalizer may be that of another install; select the namespace to have it cleaned up");
        }
        turn.cleanUpWith(finalizer.cleanup());
        turn.live = turn.unselected ? turn.clients().read(object.kind(), object.key()) : null;
        if (turn.live != null && !turn.live.hasUid(object.uid())) {
            return new Outcome.Nothing();
        }
        Outcome outcome = next.run(turn);
        if (!(outcome instanceof Outcome.CleanedUp done)) {
            return outcome;
        }
        new FinalizerPatch(finalizer, object, turn.clients()).remove(turn.deletions(), done.evidence());
        // A member that has joined meanwhile has its turn next time.
        return new Outcome.Succeeded(
                done.evidence().holds() ? Result.done() : Result.againAfter(Duration.ZERO), null, "");
    }
}
