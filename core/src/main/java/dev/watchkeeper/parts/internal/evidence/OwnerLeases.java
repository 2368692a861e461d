package dev.watchkeeper.parts.internal.evidence;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Reads and writes the {@link OwnerLease}s of one controller's objects. Each write is held to the state that was read.
 * Thread-safe.
 */
public final class OwnerLeases<T extends HasMetadata> implements Part<T> {
    private record Refused(OwnerLease.Purpose purpose, Key owner) {}

    private final ControllerSpec<T> spec;
    private final CacheSet<T> caches;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Runnable resync;
    private final Troubles troubles;
    private final Set<Refused> refused = ConcurrentHashMap.newKeySet();

    private final InformerHandle<Lease> cache;

    public OwnerLeases(ControllerKernel<T> kernel) {
        spec = kernel.spec;
        caches = kernel.caches;
        services = kernel.services;
        queue = kernel.queue;
        troubles = kernel.troubles;
        resync = kernel.router::resyncSoon;
        cache = caches.openPrivate(watchFor(spec).withLabels(OwnerLease.LABEL), this::changed, true);
        cache.onAvailabilityChange(resync);
        caches.addKeys(() -> cached(OwnerLease.Purpose.WITNESS)
                .map(witness -> witness.owner().key()));
    }

    /** Nothing else tells of an owner outside the selector, whose witness may be terminating already. */
    @Override
    public boolean observe(Change.OfObject<T> change) {
        if (change instanceof Change.Deleted) {
            cached(OwnerLease.Purpose.WITNESS, change.object().key()).forEach(this::enqueueOwner);
        }
        return false;
    }

    /** Lets go of the witnesses of owners that went without a cleanup, whichever controller made them. */
    @Override
    public void prepare(Attempt attempt, @Nullable Snapshot<T> present) {
        Key key = attempt.key;
        if (cached(OwnerLease.Purpose.WITNESS, key).stream()
                .anyMatch(witness -> present == null || !witness.ownerUid().equals(present.uid()))) {
            unlessRefused(
                    OwnerLease.Purpose.WITNESS,
                    key,
                    () -> discardWitnesses(key, witness -> !readOwner(key).hasUid(witness.ownerUid()), attempt));
        }
    }

    public void discardWitnesses(Key owner, Predicate<OwnerLease> spent, Permit permit) {
        live(OwnerLease.Purpose.WITNESS, owner).stream()
                .filter(spent)
                .forEach(witness -> discard(witness.metadata(), permit));
    }

    @Override
    public void forget(Key owner) {
        Stream.of(OwnerLease.Purpose.values())
                .map(purpose -> new Refused(purpose, owner))
                .filter(refused::remove)
                .forEach(troubles::clear);
    }

    /** Making and sealing a Lease is the owner's own doing, and triggers nothing. */
    private void changed(Change<Lease> change) {
        if (change instanceof Change.Gap) {
            resync.run(); // A Lease may have come and gone in it.
        }
        OwnerLease lease = change instanceof Change.OfObject<Lease> about ? parse(about.object()) : null;
        if (lease == null) {
            return;
        }
        Snapshot<T> owner = caches.primaries().peek(lease.owner().key());
        boolean justMade = change instanceof Change.Added
                || (change instanceof Change.Updated<Lease> update
                        && !update.previous().annotations().containsKey(OwnerLease.SEAL));
        boolean making = !lease.isSealed() || (justMade && lease.isIntact());
        boolean stray = lease.purpose() == OwnerLease.Purpose.WITNESS
                && (owner == null || !owner.uid().equals(lease.ownerUid()));
        if (stray || (owner != null && owner.deletionTime().isEmpty() && !making && isOurs(lease))) {
            enqueueOwner(lease);
        }
    }

    private void enqueueOwner(OwnerLease lease) {
        queue.add(
                lease.owner().key(),
                new Trigger(Trigger.Type.CHANGE, "Lease", lease.metadata().key().toString()),
                WorkQueue.Priority.BACKGROUND,
                Duration.ZERO);
    }

    private @Nullable OwnerLease parse(Snapshot<Lease> cached) {
        OwnerLease lease = OwnerLease.of(Observed.cached(Packed.of(cached)));
        return lease != null && lease.owner().equals(idOf(lease.owner().key())) ? lease : null;
    }

    public Target.Id idOf(Key owner) {
        return Target.Id.of(spec.kind(), owner);
    }

    /** Whether these are kept for an object. A controller of Leases keeps none for them themselves. */
    public boolean areKeptFor(Snapshot<?> owner) {
        return !(spec.kind().name().equals("Lease") && OwnerLease.isNamed(owner.name()));
    }

    /** Under this controller's name, or a former one. */
    public boolean isOurs(OwnerLease lease) {
        return spec.wasNamed(lease.controller());
    }

    public boolean isCurrentName(OwnerLease lease) {
        return lease.controller().equals(spec.name);
    }

    /** All that are cached, of any controller of this kind. */
    public Stream<OwnerLease> cached(OwnerLease.Purpose purpose) {
        return select(purpose, cache.peekAll());
    }

    /** None if the cache does not follow that namespace. */
    public List<OwnerLease> cached(OwnerLease.Purpose purpose, Key owner) {
        return !isCached(owner)
                ? List.of()
                : select(purpose, cache.list(OwnerLease.namespaceFor(owner), OwnerLease.allOf(idOf(owner))))
                        .toList();
    }

    private Stream<OwnerLease> select(OwnerLease.Purpose purpose, List<Snapshot<Lease>> leases) {
        return leases.stream()
                .flatMap(each -> Stream.ofNullable(parse(each)))
                .filter(lease -> lease.purpose() == purpose);
    }

    private boolean isCached(Key owner) {
        return cache.coverage(OwnerLease.namespaceFor(owner)).isFollowed();
    }

    /** From the cache if that has them, and so perhaps out of date. */
    public List<OwnerLease> known(OwnerLease.Purpose purpose, Key owner) {
        return isCached(owner) ? cached(purpose, owner) : live(purpose, owner);
    }

    public List<OwnerLease> live(OwnerLease.Purpose purpose, Key owner) {
        return client().list(OwnerLease.KIND, OwnerLease.namespaceFor(owner), OwnerLease.allOf(idOf(owner))).stream()
                .flatMap(each -> Stream.ofNullable(OwnerLease.of(each)))
                .filter(lease -> lease.purpose() == purpose && lease.owner().equals(idOf(owner)))
                .toList();
    }

    /** Whatever has the name of this controller's own. */
    public Observed read(OwnerLease.Purpose purpose, Key owner) {
        return client().read(OwnerLease.KIND, OwnerLease.keyOf(purpose, spec.name, idOf(owner)));
    }

    /** The owner as the server has it now. */
    public Observed readOwner(Key owner) {
        return client().read(spec.kind(), owner);
    }

    public LeaseBuilder draft(OwnerLease.Purpose purpose, Key owner, String ownerUid) {
        return OwnerLease.draft(purpose, spec.name, ownerUid, idOf(owner));
    }

    public OwnerLease create(LeaseBuilder draft, Permit permit) {
        permit.require();
        Lease wanted = draft.build();
        OwnerLease made = kept(client().createRaw(wanted), permit);
        if (!wanted.getMetadata().getOwnerReferences().isEmpty() && !made.refersToOwner()) {
            throw stripped(made.metadata(), permit);
        }
        return made;
    }

    /** False in a namespace that is being deleted. */
    public boolean couldCreate(LeaseBuilder draft) {
        try {
            client().dryRun().createRaw(draft.build());
            return true;
        } catch (ApiException e) {
            if (!e.reason().equals("AlreadyExists") && !Failures.isNamespaceTerminating(e)) {
                throw e;
            }
            return !Failures.isNamespaceTerminating(e);
        }
    }

    /** With a witness's finalizer, which is not put on one that might be left half made. */
    public void seal(OwnerLease lease, Permit permit) {
        ObjectNode patch = Json.object();
        patch.withObject("/metadata/annotations")
                .put(OwnerLease.SEAL, lease.metadata().uid());
        if (lease.purpose() == OwnerLease.Purpose.WITNESS) {
            lease.metadata().finalizers().forEach(patch.withArray("/metadata/finalizers")::add);
            patch.withArray("/metadata/finalizers").add(OwnerLease.FINALIZER);
        }
        kept(patch(lease.metadata(), patch, permit), permit);
    }

    /** A null value removes the annotation. */
    public OwnerLease annotate(OwnerLease lease, String name, @Nullable String value, Permit permit) {
        ObjectNode patch = Json.object();
        patch.withObject("/metadata/annotations").put(name, value);
        return kept(patch(lease.metadata(), patch, permit), permit);
    }

    private OwnerLease kept(Written result, Permit permit) {
        OwnerLease lease = OwnerLease.of(result.observed());
        if (lease == null) {
            throw stripped(result.metadata(), permit);
        }
        return lease;
    }

    private ApiException stripped(Metadata lease, Permit permit) {
        discard(lease, permit);
        return new ApiException(
                403,
                "MarksStripped",
                "the server drops the labels, annotations or owner reference of a Lease",
                Duration.ZERO);
    }

    public void discard(Metadata lease, Permit permit) {
        try {
            Metadata state = lease;
            if (lease.finalizers().contains(OwnerLease.FINALIZER)) {
                ObjectNode patch = Json.object();
                ArrayNode others = patch.withArray("/metadata/finalizers");
                lease.finalizers().stream()
                        .filter(each -> !each.equals(OwnerLease.FINALIZER))
                        .forEach(others::add);
                state = patch(lease, patch, permit).metadata();
            }
            if (state.deletionTime() == null) {
                permit.require();
                client().deleteUnchanged(OwnerLease.KIND, state, Propagation.BACKGROUND);
            }
        } catch (ApiException e) {
            if (!Failures.isNotFound(e)) {
                throw e;
            }
        }
    }

    private Written patch(Metadata lease, ObjectNode patch, Permit permit) {
        permit.require();
        patch.withObject("/metadata").put("resourceVersion", lease.resourceVersion());
        LiveClient client = client();
        return client.patch(client.target(OwnerLease.KIND, lease.key()), lease.uid(), patch);
    }

    /**
     * Runs the upkeep of an owner's Lease. If the server refuses that, the owner goes on without, and a finding says
     * so.
     */
    public void unlessRefused(OwnerLease.Purpose purpose, Key owner, Runnable upkeep) {
        Refused id = new Refused(purpose, owner);
        try {
            upkeep.run();
            if (refused.remove(id)) {
                troubles.clear(id);
            }
        } catch (ApiException e) {
            if (e.code() != 403 && !Failures.isInvalid(e)) {
                throw e;
            }
            if (!Failures.isNamespaceTerminating(e)) {
                refused.add(id);
                Trouble trouble = troubles.report(
                        id, Trouble.Sort.NO_EVIDENCE, "the " + purpose + " of " + owner, "", Text.of(e), null);
                troubles.log(this, trouble, null, false);
            }
        }
    }

    private LiveClient client() {
        return services.clients().plain();
    }

    /** Where they are: beside the objects, or for a cluster-scoped kind in {@code default}. */
    private static Watch<Lease> watchFor(ControllerSpec<?> spec) {
        Watch<Lease> leases = Watch.of(Lease.class).optional();
        Namespaces chosen = ((WatchSpec<?>) spec.watch).namespaces();
        Watch<Lease> beside = chosen == null ? leases : leases.in(chosen);
        if (Namespaced.class.isAssignableFrom(spec.kind().type())) {
            return beside;
        }
        return (spec.kind().type().equals(GenericKubernetesResource.class) ? beside : leases.in("default"))
                .everywhere();
    }

    public static void declareRights(ControllerSpec<?> spec) {
        spec.home.need(watchFor(spec), OwnerLease.KIND, "", "get", "list", "watch", "create", "patch", "delete");
    }
}
