package dev.watchkeeper.parts.internal.children;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.deletion.DeletionPolicy;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.client.internal.write.WriteScope;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.site.SiteContext;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** What one reconcile does to its object's children in one cluster, beyond applying them. */
public final class Children<T extends HasMetadata> {
    private static final int ATTEMPTS = 8;

    private final Snapshot<T> owner;
    private final CacheSet<T> caches;
    private final WriteScope scope;
    private final Clients.Session clients;
    private final LiveClient client;
    private final Deletions deletions;
    private final BiConsumer<String, String> warn;

    public Children(SiteContext<T> context) {
        warn = context::warning;
        owner = context.owner;
        caches = context.site.caches;
        clients = context.clients();
        scope = clients.scope();
        deletions = context.deletions();
        client = clients.owning();
    }

    /** {@code follow} hears of an object that concerns the owner, and whose changes would not reconcile it. */
    public <R extends HasMetadata> R ensure(Kind<R> kind, String name, Supplier<R> first, Consumer<Metadata> follow) {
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

        Ownership whose = Ownership.of(scope.we(), kind, found);
        Target.Id other = whose.rival(scope.we(), kind, found);
        Metadata state = found.metadata();
        if (other != null) {
            follow.accept(state);
            throw new ApiException(
                    409,
                    "AlreadyOwned",
                    target + " is controlled by another " + other.kind() + ", "
                            + other.key().name(),
                    Duration.ZERO);
        }

        byte[] json = found.json();
        if (whose.isToBeTakenBack(scope.we(), target.id(), found)
                && clients.ownerCheck().now() == OwnerCheck.State.ALIVE) {
            try {
                Written taken = client.takeBack(target, found);
                state = taken.metadata();
                json = taken.json();
            } catch (ApiException e) {
                if (e.code() != 403) {
                    throw e;
                }
                warn.accept("ChildNotTakenBack", target + " has lost its owner, and will outlive it: " + Text.of(e));
            }
        } else if (whose == Ownership.OURS) {
            scope.memory().noteMade(target.id(), state.uid());
        }
        if (state.owners().stream().noneMatch(each -> each.uid().equals(owner.uid()))) {
            follow.accept(state);
        } else if (found.isLive()) {
            scope.memory().noteCreated(target.id(), true);
        }
        return Codec.decode(client.classes(), kind, target.key(), json);
    }

    /** An apply with options. */
    public <R extends HasMetadata> R apply(
            R desired, List<ApplyOption> options, Clock clock, Consumer<String> onReplace) {
        UnaryOperator<Write> shape = write -> {
            Write shaped = write;
            for (ApplyOption each : options) {
                shaped = each.shape(shaped);
            }
            return shaped;
        };
        for (ApplyOption each : options) {
            if (each instanceof ApplyOption.Replacing replacing) {
                if (options.stream().anyMatch(ApplyOption.HandingOver.class::isInstance)) {
                    throw new TerminalException(
                            "replacing cannot be combined with handingOver: the new object would lose the field's live value");
                }
                return new Replacing<>(
                                desired,
                                shape,
                                clients,
                                clock,
                                (old, evidence) -> delete(
                                        client.target(desired).kind(),
                                        old,
                                        replacing.propagation(),
                                        "replaced",
                                        evidence))
                        .run(onReplace);
            }
        }
        return client.apply(desired, shape);
    }

    /** Deletes the children in a cache that the reconcile has not written, and that nobody else holds. */
    public void prune(InformerHandle<?> cache) {
        Kind<?> kind = cache.spec().kind();
        var evidence = new Evidence.Unwanted(clients.ownerCheck());
        for (Snapshot<?> child : caches.childrenIn(cache, owner, scope.we())) {
            if (child.deletionTime().isEmpty()
                    && !scope.log().keeps(Target.Id.of(kind, child.key()))
                    && !child.resourceVersion().equals(scope.memory().spared.get(child.uid()))) {
                judged(kind, Observed.cached(Packed.of(child)), (state, whose) -> {
                    if (whose.isOursAlone()) {
                        delete(kind, state, Propagation.BACKGROUND, "pruned", evidence);
                    } else if (whose == Ownership.SHARED
                            && OwnerMark.names(state.annotations(), scope.we().site())) {
                        letGo(kind, state, OwnerMark.otherSites(scope.we(), state), evidence);
                    } else if (state.isLive()) {
                        scope.memory().spared.put(child.uid(), state.metadata().resourceVersion());
                    }
                });
            }
        }
    }

    /**
     * Says whether no child of a kind is left. Orphans are only waited for. Children elsewhere count only if they are
     * known to go with their owner; one beside it shows that by the reference that it still has.
     */
    public boolean deleteAll(Kind<?> kind, DeletionPolicy policy) {
        List<InformerHandle<?>> holders = new ArrayList<>(caches.all(kind));
        holders.removeAll(policy == DeletionPolicy.CASCADE ? List.of() : caches.elsewhere());
        for (InformerHandle<?> cache : policy == DeletionPolicy.ORPHAN ? List.<InformerHandle<?>>of() : holders) {
            deleteEach(kind, all(cache), Propagation.FOREGROUND, new Evidence.InOrder(clients.ownerCheck()));
        }
        return holders.stream().allMatch(cache -> all(cache).findAny().isEmpty());
    }

    /** Deletes the children elsewhere, takes our mark off them, or spares them and says so. */
    public void release(DeletionPolicy policy) {
        var evidence = new Evidence.OwnerDeleted(clients.ownerCheck(), policy);
        for (InformerHandle<?> cache : caches.elsewhere()) {
            Kind<?> kind = cache.spec().kind();
            Stream<Observed> children = all(cache);
            switch (policy) {
                case CASCADE -> deleteEach(kind, children, Propagation.BACKGROUND, evidence);
                case ORPHAN ->
                    children.forEach(child -> whileOurs(kind, child, state -> letGo(kind, state, Set.of(), evidence)));
                case UNKNOWN ->
                    children.filter(child -> child.metadata().deletionTime() == null)
                            .forEach(child -> whileOurs(kind, child, state -> spare(kind, state)));
            }
        }
    }

    private void spare(Kind<?> kind, Observed child) {
        ObjectNode patch = Json.object();
        patch.withObject("/metadata")
                .put("resourceVersion", child.metadata().resourceVersion())
                .putObject("labels")
                .put(OwnerMark.LABEL, OwnerMark.SPARED);
        client.patch(
                client.target(kind, child.metadata().key()), child.metadata().uid(), patch);

        String line =
                "spared " + kind.name() + " " + child.metadata().key() + ", as the witness of its owner " + owner.key()
                        + " is missing, and that may have been deleted with --cascade=orphan. Delete it if it is not wanted";
        deletions.log().warn("{} {}", deletions.actor(), line);
        warn.accept("ChildSpared", line);
    }

    private void deleteEach(Kind<?> kind, Stream<Observed> children, Propagation propagation, Evidence evidence) {
        children.filter(child -> child.metadata().deletionTime() == null)
                .forEach(child ->
                        whileOurs(kind, child, state -> delete(kind, state, propagation, "deleted", evidence)));
    }

    /**
     * Every child that a cache is for. It waits unless none can be missing. It is a stream so that only one cached
     * child is expanded at a time.
     */
    private Stream<Observed> all(InformerHandle<?> cache) {
        String namespace = caches.elsewhere().contains(cache) ? "" : owner.namespace();
        Stream<Observed> found;
        if (cache.coverage(namespace) == Coverage.NOT_WATCHED) {
            found = client.list(cache.spec().kind(), namespace, Selector.everything()).stream();
        } else {
            Deletions.requireCurrent(cache, namespace);
            found = caches.childrenIn(cache, owner, scope.we()).stream()
                    .map(child -> Observed.cached(Packed.of(child)));
            Deletions.requireCurrent(cache, namespace);
        }
        return found.filter(
                child -> Ownership.of(scope.we(), cache.spec().kind(), child).mayBeOurs());
    }

    private boolean delete(Kind<?> kind, Observed child, Propagation propagation, String verb, Evidence evidence) {
        return deletions.pass(
                verb + " " + kind.name() + " " + child.metadata().key(),
                evidence,
                () -> client.deleteUnchanged(kind, child.metadata(), propagation)
                                .code()
                        != 404);
    }

    private void letGo(Kind<?> kind, Observed child, Set<String> leftTo, Evidence evidence) {
        Target<?> target = client.target(kind, child.metadata().key());
        deletions.pass(
                "let go of " + target,
                evidence,
                () -> !client.patch(
                                target,
                                child.metadata().uid(),
                                OwnerMark.removal(
                                        child.annotations(), child.metadata().resourceVersion(), leftTo))
                        .gone());
    }

    private void whileOurs(Kind<?> kind, Observed child, Consumer<Observed> conditionalWrite) {
        judged(kind, child, (state, whose) -> {
            if (whose.isOurs()) {
                conditionalWrite.accept(state);
            }
        });
    }

    /** The server holds the write to the state that was judged, so a child that has changed hands is spared. */
    private void judged(Kind<?> kind, Observed child, BiConsumer<Observed, Ownership> conditionalWrite) {
        Observed state = child;
        for (int attempt = 1; state.hasUid(child.metadata().uid()); attempt++) {
            Ownership whose = Ownership.of(scope.we(), kind, state);
            try {
                if (whose != Ownership.UNKNOWN) {
                    conditionalWrite.accept(state, whose);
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
