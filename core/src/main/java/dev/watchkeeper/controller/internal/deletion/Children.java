package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.Deletions;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.OwnerCheck;
import dev.watchkeeper.client.internal.OwnerMark;
import dev.watchkeeper.client.internal.Ownership;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.client.internal.WriteScope;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** What one reconcile does to its object's children in one cluster, beyond applying them. */
public final class Children<T extends HasMetadata> {
    private static final int ATTEMPTS = 8;

    private final Snapshot<T> owner;
    private final CacheSet<T> caches;
    private final WriteScope scope;
    private final Clients.Session clients;
    private final LiveClient client;
    private final Deletions deletions;

    public Children(Snapshot<T> owner, CacheSet<T> caches, Clients.Session clients, Deletions deletions) {
        this.owner = owner;
        this.caches = caches;
        scope = clients.scope();
        this.clients = clients;
        this.deletions = deletions;
        client = clients.owning();
    }

    /** {@code onBorrowed} hears of an object that is used, and whose changes would not reconcile the owner. */
    public <R extends HasMetadata> R ensure(
            Kind<R> kind, String name, Supplier<R> first, Consumer<Metadata> onBorrowed) {
        Target<R> target = client.target(kind, new Key("", name));
        scope.log().keep(target.id());
        Observed found = scope.caches().trusted(target, Map::of);
        if (found == null || !found.exists()) {
            found = clients.read(kind, target.key());
        }
        if (found == null || !found.exists()) {
            R made = first.get();
            if (!client.target(made).equals(target)) {
                throw new TerminalException("ensure was asked for " + target + ", and given " + client.target(made));
            }
            return client.create(made);
        }
        // Another's child goes with its owner, even if that was our predecessor, and what we had built on it would
        // break.
        Ownership whose = Ownership.of(scope.we(), kind, found);
        Target.Id other = whose.owner();
        if (other != null
                && other.equals(Target.Id.of(owner.kind(), other.key()))
                && (whose.verdict() == Ownership.Verdict.ANOTHERS
                        || found.metadata().owners().stream()
                                .anyMatch(
                                        each -> each.controller() && !each.uid().equals(owner.uid())))) {
            throw new ApiException(
                    409,
                    "AlreadyOwned",
                    target + " is controlled by another " + other.kind() + ", "
                            + other.key().name(),
                    Duration.ZERO);
        }
        if (found.metadata().owners().stream().noneMatch(each -> each.uid().equals(owner.uid()))) {
            onBorrowed.accept(found.metadata());
        } else if (found.isLive()) {
            scope.memory().noteCreated(target.id(), true);
        }
        return Codec.decode(client.classes(), kind, target.key(), found.json());
    }

    /** Runs an apply, and if the server refuses the change alone, deletes the child and runs it again. */
    public <R extends HasMetadata> R replacing(
            R desired, Propagation propagation, Supplier<R> apply, Consumer<String> onDelete) {
        try {
            return apply.get();
        } catch (ApiException refusal) {
            Target<R> target = client.target(desired);
            Observed old = refusal.code() == 422 ? clients.read(target.kind(), target.key()) : null;
            // What is not ours yet may be someone's data, and an apply that was refused has adopted nothing.
            if (old == null
                    || !old.exists()
                    || !Ownership.of(scope.we(), target.kind(), old).isOurs()) {
                throw refusal;
            }
            if (old.metadata().deletionTime() == null) {
                String reason = refusal.causes().stream()
                                .map(StatusCause::getField)
                                .distinct()
                                .toList() + " cannot be changed";
                OwnerCheck check = clients.ownerCheck();
                if (!delete(
                        target.kind(),
                        old,
                        propagation,
                        "replaced",
                        reason,
                        () -> couldBeCreated(desired, Json.tree(old.json()))
                                && check.now() == OwnerCheck.State.ALIVE
                                && check.stillDecides())) {
                    throw refusal;
                }
                onDelete.accept(target + " is replaced, as " + reason);
                Observed left = clients.read(target.kind(), target.key());
                if (left == null || !left.hasUid(old.metadata().uid())) {
                    return apply.get();
                }
            }
            throw new Refusal.Thrown(Refusal.Reason.REPLACING, target + " is being replaced");
        }
    }

    /**
     * The server validates before it looks for the name. A quota or an address that is taken is no obstacle if the old
     * object frees all that the new one asks for.
     */
    private boolean couldBeCreated(HasMetadata desired, JsonNode old) {
        try {
            client.dryRun().create(desired);
            return true;
        } catch (ApiException e) {
            JsonNode spec = client.classes().tree(desired).path("spec");
            Predicate<String> freed =
                    field -> old.path("spec").findValues(field).containsAll(spec.findValues(field));
            boolean quota = e.code() == 403 && Text.of(e).contains("exceeded quota");
            boolean address = !e.causes().isEmpty()
                    && e.causes().stream().allMatch(cause -> cause.getMessage().contains("already allocated"));
            return e.reason().equals("AlreadyExists")
                    || (quota
                            && Stream.of("requests", "limits", "storageClassName", "type")
                                    .allMatch(freed))
                    || (address
                            && Stream.of("nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs")
                                    .allMatch(freed));
        }
    }

    /** Deletes the children in a cache that the reconcile has not written, and that nobody else holds. */
    public void prune(InformerHandle<?> cache) {
        Kind<?> kind = cache.spec().kind();
        String reason = owner.key() + " no longer wants it";
        BooleanSupplier evidence = clients.ownerCheck()::stillDecides;
        for (Snapshot<?> child : caches.childrenIn(cache, owner, scope.we())) {
            if (child.deletionTime().isEmpty()
                    && !scope.log().keeps(Target.Id.of(kind, child.key()))
                    && !child.resourceVersion().equals(scope.memory().spared.get(child.uid()))) {
                whileOurs(kind, Observed.cached(Packed.of(child)), (state, whose) -> {
                    if (!whose.rival().isEmpty()) {
                        scope.memory().spared.put(child.uid(), state.metadata().resourceVersion());
                    } else if (whose.otherSites().isEmpty()) {
                        delete(kind, state, Propagation.BACKGROUND, "pruned", reason, evidence);
                    } else if (OwnerMark.names(state.annotations(), scope.we().site())) {
                        letGo(kind, state, whose.otherSites(), reason + " under this name of the cluster", evidence);
                    }
                });
            }
        }
    }

    /**
     * Says whether no child of a kind is left. With {@code orphaning} it only waits, and those elsewhere do not count.
     */
    public boolean deleteAll(Kind<?> kind, boolean orphaning) {
        List<InformerHandle<?>> holders = new ArrayList<>(caches.all(kind));
        holders.removeAll(orphaning ? caches.elsewhere() : List.of());
        for (InformerHandle<?> cache : orphaning ? List.<InformerHandle<?>>of() : holders) {
            deleteEach(
                    kind,
                    all(cache),
                    Propagation.FOREGROUND,
                    "its turn among the children of " + owner.key() + " has come");
        }
        return holders.stream().allMatch(cache -> all(cache).isEmpty());
    }

    /** Deletes the children elsewhere, or with {@code orphaning} takes our mark off them. */
    public void release(boolean orphaning) {
        String reason =
                "its owner " + owner.key() + (orphaning ? " was deleted with --cascade=orphan" : " is being deleted");
        for (InformerHandle<?> cache : caches.elsewhere()) {
            Kind<?> kind = cache.spec().kind();
            if (orphaning) {
                all(cache)
                        .forEach(child -> whileOurs(
                                kind,
                                child,
                                (state, whose) ->
                                        letGo(kind, state, Set.of(), reason, clients.ownerCheck()::hasNoSuccessor)));
            } else {
                deleteEach(kind, all(cache), Propagation.BACKGROUND, reason);
            }
        }
    }

    private void deleteEach(Kind<?> kind, List<Observed> children, Propagation propagation, String reason) {
        children.stream()
                .filter(child -> child.metadata().deletionTime() == null)
                .forEach(child -> whileOurs(
                        kind,
                        child,
                        (state, whose) -> delete(
                                kind, state, propagation, "deleted", reason, clients.ownerCheck()::hasNoSuccessor)));
    }

    /** Every child that a cache is for. It waits unless none can be missing. */
    private List<Observed> all(InformerHandle<?> cache) {
        String namespace = caches.elsewhere().contains(cache) ? "" : owner.namespace();
        Stream<Observed> found;
        if (cache.coverage(namespace) == Coverage.NOT_WATCHED) {
            found = clients.list(cache.spec().kind(), namespace).stream();
        } else {
            Deletions.requireCurrent(cache, namespace);
            found = caches.childrenIn(cache, owner, scope.we()).stream()
                    .map(child -> Observed.cached(Packed.of(child)));
            Deletions.requireCurrent(cache, namespace);
        }
        return found.filter(child ->
                        Ownership.of(scope.we(), cache.spec().kind(), child).mayBeOurs())
                .toList();
    }

    private boolean delete(
            Kind<?> kind,
            Observed child,
            Propagation propagation,
            String verb,
            String reason,
            BooleanSupplier evidence) {
        return deletions.pass(
                verb + " " + kind.name() + " " + child.metadata().key(),
                reason,
                evidence,
                () -> client.deleteUnchanged(kind, child.metadata(), propagation)
                                .code()
                        != 404);
    }

    private void letGo(Kind<?> kind, Observed child, Set<String> leftTo, String reason, BooleanSupplier evidence) {
        Target<?> target = client.target(kind, child.metadata().key());
        deletions.pass(
                "let go of " + target,
                reason,
                evidence,
                () -> !client.patch(
                                target,
                                child.metadata().uid(),
                                OwnerMark.removal(
                                        child.annotations(), child.metadata().resourceVersion(), leftTo))
                        .gone());
    }

    /** The server holds the write to the state that was judged, so a child that has changed hands is spared. */
    private void whileOurs(Kind<?> kind, Observed child, BiConsumer<Observed, Ownership> conditionalWrite) {
        Observed state = child;
        for (int attempt = 1; state.hasUid(child.metadata().uid()); attempt++) {
            Ownership whose = Ownership.of(scope.we(), kind, state);
            try {
                if (whose.isOurs()) {
                    conditionalWrite.accept(state, whose);
                }
                if (whose.verdict() != Ownership.Verdict.UNKNOWN) {
                    return;
                }
            } catch (ApiException e) {
                if ((e.code() != 409 && !Failures.isNotFound(e)) || attempt == ATTEMPTS) {
                    throw e;
                }
            }
            state = clients.read(kind, child.metadata().key());
            if (state == null) {
                throw new Refusal.Thrown(
                        Refusal.Reason.NOT_CURRENT,
                        kind.name() + " " + child.metadata().key()
                                + " may not be read, so it is not known whose it is");
            }
        }
    }
}
