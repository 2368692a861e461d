package dev.watchkeeper.parts.internal.reference;

import static java.util.Objects.requireNonNullElseGet;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.controller.internal.site.SiteContext;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Follows what an object's last reconcile has referred to in one cluster, however that reconcile ended. */
public final class References<T extends HasMetadata> implements Part<T> {
    /** What one reconcile has referred to. */
    private record Used(Set<Target.Id> objects) {}

    private final Referents referents;
    private final MissingKinds missingKinds;
    private final JsonCodec classes;
    private final boolean follows;

    /** A plan watches nothing, and asks who has read what it changes. */
    private final Map<Target.Id, Set<Key>> readInPlan = new ConcurrentHashMap<>();

    public References(Site<T> site, WorkQueue<Key, Trigger> queue, Periodic periodic) {
        referents = new Referents(site, queue, periodic);
        missingKinds = new MissingKinds(site.services.clients().server().discovery(), queue, periodic);
        classes = site.services.classes();
        follows = !site.services.isDryRun();
    }

    private static Set<Target.Id> usedBy(SiteContext<?> context) {
        return context.attachments
                .get(Used.class, () -> new Used(ConcurrentHashMap.newKeySet(0)))
                .objects();
    }

    public <S extends HasMetadata> Optional<S> read(Turn<T> turn, Kind<S> kind, Key given) {
        try {
            return read(turn, turn.client().target(kind, given));
        } catch (KindNotServedException e) {
            if (follows && turn.attempt.holds()) {
                missingKinds.await(turn.owner.key(), kind);
            }
            throw e;
        }
    }

    private <S extends HasMetadata> Optional<S> read(Turn<T> turn, Target<S> target) {
        Kind<S> kind = target.kind();
        Key key = target.key();
        Target.Id id = Target.Id.of(kind, key);
        noteInPlan(turn, id);
        boolean first = follows && turn.attempt.holds() && usedBy(turn).add(id);
        if (first) {
            referents.followNextRead(turn.owner.key(), kind, key);
        }
        byte[] json;
        try {
            json = referents.read(first ? turn.owner.key() : null, kind, key, () -> readLive(turn, kind, key));
        } catch (RuntimeException e) {
            if (first) {
                usedBy(turn).remove(id);
                if (e instanceof ApiException && !(e instanceof KindNotServedException)) {
                    follow(turn, kind, key, Referents.UNREAD);
                }
            }
            throw e;
        }
        return Optional.ofNullable(json).map(found -> Codec.decode(classes, kind, key, found));
    }

    /** The write path remembers a refusal for a whole namespace, and a role may allow some names there. */
    private Observed readLive(Turn<T> turn, Kind<?> kind, Key key) {
        try {
            return requireNonNullElseGet(
                    turn.clients().read(kind, key), () -> turn.client().read(kind, key));
        } catch (ApiException e) {
            throw e.code() != 403
                    ? e
                    : new ApiException(
                            403,
                            "Forbidden",
                            "the controller " + turn.site.spec.name + " may not get " + kind.name() + " " + key
                                    + "; grant it get and watch on that name, or declare needs(...)",
                            Duration.ZERO);
        }
    }

    /** Has the owner reconciled when an object is no longer at this version. */
    public void follow(SiteContext<T> context, Kind<?> kind, Key key, String version) {
        noteInPlan(context, Target.Id.of(kind, key));
        if (follows && context.permit.holds() && usedBy(context).add(Target.Id.of(kind, key))) {
            referents.follow(context.owner.key(), kind, key, version);
        }
    }

    public void followNoOthers(SiteContext<T> context) {
        Used used = context.attachments.find(Used.class);
        referents.retain(context.owner.key(), used == null ? Set.of() : used.objects());
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        missingKinds.forget(turn.owner.key());
        try {
            return next.run(turn);
        } finally {
            followNoOthers(turn);
        }
    }

    @Override
    public Outcome cleanUp(Turn<T> turn, Next<T> next) throws Exception {
        return reconcile(turn, next);
    }

    @Override
    public void forget(Key key) {
        referents.retain(key, Set.of());
        missingKinds.forget(key);
    }

    private void noteInPlan(SiteContext<T> context, Target.Id id) {
        if (!follows) {
            readInPlan
                    .computeIfAbsent(id, unused -> ConcurrentHashMap.newKeySet())
                    .add(context.owner.key());
        }
    }

    public Set<Key> plannedReferrers(Target.Id id) {
        return readInPlan.getOrDefault(id, Set.of());
    }

    /** As {@code KIND NAMESPACE/NAME}. */
    public List<String> of(Key referrer) {
        return referents.of(referrer).stream()
                .map(id -> id.kind() + " " + id.key())
                .sorted()
                .toList();
    }

    @Override
    public CompletableFuture<?> close() {
        referents.close();
        return CompletableFuture.completedFuture(true);
    }
}
