package dev.watchkeeper.controller.internal.deletion;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.client.internal.Written;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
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
public final class OwnerLeases<T extends HasMetadata> {
    private record Refused(OwnerLease.Purpose purpose, Key owner) {}

    private final ControllerSpec<T> spec;
    private final CacheSet<T> caches;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Runnable resync;
    private final Troubles troubles;
    private final Set<Refused> refused = ConcurrentHashMap.newKeySet();

    /** Null for a controller that needs no evidence, and in a plan. */
    private final @Nullable InformerHandle<Lease> cache;

    public OwnerLeases(
            ControllerSpec<T> spec,
            CacheSet<T> caches,
            ControllerServices services,
            WorkQueue<Key, Trigger> queue,
            Runnable resync,
            Troubles troubles) {
        this.resync = resync;
        this.spec = spec;
        this.caches = caches;
        this.services = services;
        this.queue = queue;
        this.troubles = troubles;
        cache = !spec.keepsEvidence() || services.isDryRun()
                ? null
                : caches.openPrivate(spec.evidenceWatch().withLabels(OwnerLease.LABEL), this::changed);
        if (cache != null) {
            cache.onAvailabilityChange(resync);
        }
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

    void enqueueOwner(OwnerLease lease) {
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

    Target.Id idOf(Key owner) {
        return Target.Id.of(spec.kind(), owner);
    }

    /** Whether these are kept for an object. A controller of Leases keeps none for them themselves. */
    boolean areKeptFor(Snapshot<?> owner) {
        return cache != null && !(spec.kind().name().equals("Lease") && OwnerLease.isNamed(owner.name()));
    }

    /** Under this controller's name, or a former one. */
    boolean isOurs(OwnerLease lease) {
        return spec.wasNamed(lease.controller());
    }

    boolean isCurrentName(OwnerLease lease) {
        return lease.controller().equals(spec.name);
    }

    /** All that are cached, of any controller of this kind. */
    Stream<OwnerLease> cached(OwnerLease.Purpose purpose) {
        return select(purpose, cache == null ? List.of() : cache.peekAll());
    }

    /** None if the cache does not follow that namespace. */
    List<OwnerLease> cached(OwnerLease.Purpose purpose, Key owner) {
        return !isCached(owner)
                ? List.of()
                : select(
                                purpose,
                                requireNonNull(cache)
                                        .list(OwnerLease.namespaceFor(owner), OwnerLease.allOf(idOf(owner))))
                        .toList();
    }

    private Stream<OwnerLease> select(OwnerLease.Purpose purpose, List<Snapshot<Lease>> leases) {
        return leases.stream()
                .flatMap(each -> Stream.ofNullable(parse(each)))
                .filter(lease -> lease.purpose() == purpose);
    }

    private boolean isCached(Key owner) {
        return cache != null && cache.coverage(OwnerLease.namespaceFor(owner)).isFollowed();
    }

    /** From the cache if that has them, and so perhaps out of date. */
    List<OwnerLease> known(OwnerLease.Purpose purpose, Key owner) {
        return isCached(owner) ? cached(purpose, owner) : live(purpose, owner);
    }

    List<OwnerLease> live(OwnerLease.Purpose purpose, Key owner) {
        return client().list(OwnerLease.KIND, OwnerLease.namespaceFor(owner), OwnerLease.allOf(idOf(owner))).stream()
                .flatMap(each -> Stream.ofNullable(OwnerLease.of(each)))
                .filter(lease -> lease.purpose() == purpose && lease.owner().equals(idOf(owner)))
                .toList();
    }

    /** Whatever has the name of this controller's own. */
    Observed read(OwnerLease.Purpose purpose, Key owner) {
        return client().read(OwnerLease.KIND, OwnerLease.keyOf(purpose, spec.name, idOf(owner)));
    }

    /** The owner as the server has it now. */
    Observed readOwner(Key owner) {
        return client().read(spec.kind(), owner);
    }

    LeaseBuilder draft(OwnerLease.Purpose purpose, Key owner, String ownerUid) {
        return OwnerLease.draft(purpose, spec.name, ownerUid, idOf(owner));
    }

    OwnerLease create(LeaseBuilder draft, Permit permit) {
        permit.require();
        Lease wanted = draft.build();
        OwnerLease made = kept(client().createRaw(wanted), permit);
        if (!wanted.getMetadata().getOwnerReferences().isEmpty() && !made.refersToOwner()) {
            throw stripped(made.metadata(), permit);
        }
        return made;
    }

    /** False in a namespace that is being deleted. */
    boolean couldCreate(LeaseBuilder draft) {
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
    void seal(OwnerLease lease, Permit permit) {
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
    OwnerLease annotate(OwnerLease lease, String name, @Nullable String value, Permit permit) {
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

    void discard(Metadata lease, Permit permit) {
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
    void unlessRefused(OwnerLease.Purpose purpose, Key owner, Runnable upkeep) {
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

    /** For a key that has no object. */
    public void clearTroubles(Key owner) {
        Stream.of(OwnerLease.Purpose.values())
                .map(purpose -> new Refused(purpose, owner))
                .filter(refused::remove)
                .forEach(troubles::clear);
    }

    public void clearTroubles(Predicate<Key> owners) {
        refused.stream().map(Refused::owner).filter(owners).forEach(this::clearTroubles);
    }

    private LiveClient client() {
        return services.clients().plain();
    }
}
