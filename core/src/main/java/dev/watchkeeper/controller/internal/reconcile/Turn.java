package dev.watchkeeper.controller.internal.reconcile;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.Cleanup;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.site.HomeSite;
import dev.watchkeeper.controller.internal.site.SiteContext;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One reconcile or cleanup of one state of an object: the kernel's half of a {@link Context}. */
public abstract class Turn<T extends HasMetadata> extends SiteContext<T> implements Context<T> {
    /** Makes a turn with the parts' half too. */
    public interface Factory<T extends HasMetadata> {
        Turn<T> of(Attempt attempt, Snapshot<T> object, ObjectStates.State state);
    }

    public final Attempt attempt;
    public final ObjectStates.State state;
    private final ControllerServices services;
    private final CacheSet<T> caches;
    private volatile boolean cleaning;
    private @Nullable Cleanup<T> cleanup;

    private @Nullable T copy;
    private volatile Outcome.@Nullable Succeeded postponement;

    /** Whether the object is outside the controller's watch, so that only its metadata is cached. */
    public boolean unselected;

    /** Such an object as the server has it. */
    public @Nullable Observed live;

    /** Why the object does not fit its class, if the user's function got an earlier state. */
    String misfit = "";

    protected Turn(HomeSite<T> home, Attempt attempt, Snapshot<T> object, ObjectStates.State state) {
        super(home, object, attempt, attempt.requests, state.writes, attempt.echoes);
        this.attempt = attempt;
        this.state = state;
        services = home.services;
        caches = home.caches;
    }

    /** A turn for a later state of the same object. */
    public abstract Turn<T> at(Snapshot<T> later);

    /** Reconciles the object again within this time, however this turn ends. */
    public abstract void wakeWithin(Duration delay);

    /** From here on it is a cleanup. The function is null if only parts have something to clean up. */
    public final void cleanUpWith(@Nullable Cleanup<T> function) {
        cleaning = true;
        cleanup = function;
    }

    public final boolean isCleanup() {
        return cleaning;
    }

    /** Calls the user's function. */
    final Outcome call() throws Exception {
        if (cleaning) {
            if (cleanup != null) {
                T object = decode();
                attempt.require();
                cleanup.cleanUp(object, this);
            }
            return requireNonNullElse(postponement, new Outcome.CleanedUp(new Evidence.CleanedUp(Set.of(), Set.of())));
        }
        T object = decode();
        attempt.require();
        Result result = requireNonNull(
                requireNonNull(site.spec.reconciler).reconcile(object, this),
                "the reconciler returned null; return Result.done()");
        return result.reason().isEmpty()
                ? new Outcome.Succeeded(result, null, "")
                : new Outcome.Succeeded(
                        result, Trouble.Sort.WAITING, result.reason().get() + ": " + result.message());
    }

    /** The user's copy of the object. It throws a {@link TerminalException} if the object does not fit its class. */
    public final T decode() {
        if (copy == null) {
            try {
                copy = live == null
                        ? owner.decode()
                        : Codec.decode(services.classes(), owner.kind(), owner.key(), live.json());
                state.undecodable = false;
                state.lastFit = live == null && !owner.finalizers().isEmpty() ? owner : state.lastFit;
            } catch (DecodeException e) {
                state.undecodable = true;
                copy = decodeAsBefore(e);
            }
        }
        return copy;
    }

    /**
     * A cleanup that lacked a field would succeed and leak. So it gets an earlier state that was whole, or does not
     * run.
     */
    private T decodeAsBefore(DecodeException cause) {
        Snapshot<?> earlier = state.lastFit;
        if (owner.deletionTime().isEmpty()) {
            throw new TerminalException(Text.of(cause));
        } else if (earlier == null) {
            throw new TerminalException(
                    Text.of(cause) + ". No earlier state is known, so its cleanup waits until that field is corrected");
        }
        misfit = "; it got the last state that fit, as " + Text.of(cause);
        T object = Codec.decodeAsBefore(
                services.classes(),
                owner.kind(),
                owner.key(),
                live == null ? owner.json() : live.json(),
                earlier.json());
        if (Packed.of(earlier).isPartial()) {
            object.getMetadata().setAdditionalProperty(Codec.PARTIAL_MARK, true);
        }
        return object;
    }

    @Override
    public void notYet(Duration delay) {
        if (!cleaning) {
            throw new IllegalStateException("notYet is for cleanups; a reconciler returns Result.againAfter");
        }
        Outcome.Succeeded earlier = postponement;
        postponeCleanup(delay, earlier == null ? "the cleanup says not yet" : earlier.cause());
    }

    /** It has no effect on a reconcile. */
    public final void postponeCleanup(Duration delay, String awaited) {
        postponement = new Outcome.Succeeded(Result.againAfter(delay), Trouble.Sort.CLEANUP_WAITING, awaited);
    }

    @Override
    protected OwnerCheck ownerCheck(OwnerCheck here) {
        return here;
    }

    @Override
    public void keep(Kind<?> kind, Key key) {
        requests.keep(client().target(kind, key).id());
    }

    @Override
    public boolean isDryRun() {
        return services.isDryRun();
    }

    @Override
    public Snapshot<T> snapshot() {
        return owner;
    }

    @Override
    public List<Trigger> triggers() {
        return List.copyOf(attempt.item.reasons());
    }

    @Override
    public <S extends HasMetadata> Cache<S> cache(Kind<S> kind) {
        return caches.widest(kind);
    }

    @Override
    public <S extends HasMetadata> Cache<S> cache(Watch<S> watch) {
        return caches.named(watch);
    }

    @Override
    public Watch.Availability availability(Kind<?> kind) {
        List<Coverage> found = caches.all(kind).stream()
                .map(cache -> cache.coverage(
                        cache.coverage(owner.namespace()) == Coverage.NOT_WATCHED ? "" : owner.namespace()))
                .toList();
        return found.contains(Coverage.NOT_SERVED)
                ? Watch.Availability.NOT_SERVED
                : found.contains(Coverage.FORBIDDEN) ? Watch.Availability.FORBIDDEN : Watch.Availability.SERVED;
    }

    @Override
    public <S extends HasMetadata> Optional<S> get(Class<S> type, String name) {
        InformerHandle<S> cache = caches.widest(Kind.of(type));
        return cache.get(cache.keyOf(owner.namespace(), name)).map(Snapshot::decode);
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> source) {
        return caches.related(source, owner, site.claimant(owner));
    }

    @Override
    public int attempt() {
        Trouble trouble = site.troubles.find(owner.key());
        return trouble == null || trouble.sort().isCleanup() != cleaning ? 1 : trouble.failures() + 1;
    }

    @Override
    public void event(String reason, String message) {
        record("Normal", reason, message);
    }

    @Override
    public void warning(String reason, String message) {
        record("Warning", reason, message);
    }

    private void record(String type, String reason, String message) {
        services.events()
                .record(attempt.eventPermit(), owner, site.spec.name, type, reason, attempt.secrets.hideIn(message));
    }
}
