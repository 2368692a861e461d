package dev.watchkeeper.parts.internal.elsewhere;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.deletion.DeletionPolicy;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.parts.internal.evidence.OwnerLease;
import dev.watchkeeper.parts.internal.evidence.OwnerLeases;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.apps.ControllerRevision;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How an owner was deleted, which decides whether its children elsewhere go. The server's only sign of an orphaning is
 * a finalizer that the garbage collector soon removes. But the collector also strips the references to an orphaning
 * owner. So each owner gets a <em>witness</em>: a Lease beside it that holds nothing but a reference. A finalizer keeps
 * the witness through a deletion in the foreground, and through that of its namespace.
 */
public final class Witnesses {
    private static final OwnerLease.Purpose WITNESS = OwnerLease.Purpose.WITNESS;

    /** Commit 17030bc's witness was a ControllerRevision, on which this holds the owner's UID. */
    private static final String WITNESS_OF = "watchkeeper.dev/witness-of";

    private final ControllerSpec<?> spec;
    private final OwnerLeases<?> leases;

    public Witnesses(ControllerSpec<?> spec, OwnerLeases<?> leases) {
        this.spec = spec;
        this.leases = leases;
    }

    public static void declareRights(ControllerSpec<?> spec) {
        spec.home.need(spec.watch, Kind.of(ControllerRevision.class), "", "get");
    }

    /** Before each reconcile. It waits if the owner turns out to be going. */
    void ensure(Snapshot<?> owner, Permit permit) {
        if (leases.areKeptFor(owner)) {
            leases.unlessRefused(WITNESS, owner.key(), () -> {
                List<OwnerLease> ours = leases.known(WITNESS, owner.key()).stream()
                        .filter(leases::isOurs)
                        .toList();
                if (ours.size() != 1 || !isInOrder(ours.get(0), owner)) {
                    renew(owner, ours.isEmpty(), permit);
                }
            });
        }
    }

    private boolean isInOrder(@Nullable OwnerLease witness, Snapshot<?> owner) {
        return witness != null
                && leases.isCurrentName(witness)
                && witness.isSealedFor(owner.uid())
                && witness.isIntact();
    }

    /**
     * The owner is read after the old witness, so that one which an orphaning has just stripped is kept. It is read
     * again after the new one is made, as the collector would not come back for a witness that it had missed.
     */
    private void renew(Snapshot<?> owner, boolean first, Permit permit) {
        Observed old = leases.read(WITNESS, owner.key());
        if (!isInOrder(OwnerLease.of(old), owner)) {
            LeaseBuilder draft = leases.draft(WITNESS, owner.key(), owner.uid())
                    .editMetadata()
                    .addToOwnerReferences(new OwnerReference(
                            owner.kind().apiVersion(), null, null, owner.kind().name(), owner.name(), owner.uid()))
                    .endMetadata();
            if (old.exists()) {
                requireAlive(owner);
                if (!leases.couldCreate(draft)) {
                    return;
                }
                leases.discard(old.metadata(), permit);
            }
            OwnerLease made = leases.create(draft, permit);
            requireAlive(owner);
            leases.seal(made, permit);
        }
        if (!first) {
            leases.discardWitnesses(
                    owner.key(), witness -> leases.isOurs(witness) && !leases.isCurrentName(witness), permit);
        }
    }

    private void requireAlive(Snapshot<?> owner) {
        Observed live = leases.readOwner(owner.key());
        if (!live.hasUid(owner.uid()) || live.metadata().deletionTime() != null) {
            throw new Refusal.Thrown(Refusal.Reason.DELETING, owner.key() + " is being deleted");
        }
    }

    /** {@code seen} is what the watch has shown. It waits if there may be a witness that it cannot read. */
    DeletionPolicy policyOf(Snapshot<?> owner, DeletionPolicy seen, LiveClient client) {
        if (owner.deletionTime().isEmpty() || seen == DeletionPolicy.ORPHAN) {
            return seen;
        }
        List<Boolean> referring = new ArrayList<>();
        ApiException refused = ifForbidden(() -> leases.live(WITNESS, owner.key()).stream()
                .filter(witness -> witness.isSealedFor(owner.uid()))
                .forEach(witness -> referring.add(witness.refersToOwner())));
        if (referring.isEmpty()) {
            ifForbidden(() -> revisionsOf(owner, client)
                    .forEach(witness -> referring.add(
                            witness.getOwnerReferenceFor(owner.uid()).isPresent())));
        }
        if (referring.contains(false)) {
            return DeletionPolicy.ORPHAN;
        }
        if (referring.contains(true) || seen == DeletionPolicy.CASCADE) {
            return DeletionPolicy.CASCADE;
        }
        if (refused != null) {
            throw new Refusal.Thrown(
                    Refusal.Reason.NOT_CURRENT,
                    "it is not known whether it was deleted with --cascade=orphan: " + Text.of(refused));
        }
        return DeletionPolicy.UNKNOWN;
    }

    private Stream<ControllerRevision> revisionsOf(Snapshot<?> owner, LiveClient client) {
        return spec.names()
                .map(name -> new Key("", "watchkeeper-" + OwnerLease.hash(name + "/" + leases.idOf(owner.key()))))
                .flatMap(key -> client.fetch(ControllerRevision.class, key).stream())
                .filter(witness -> owner.uid()
                        .equals(witness.getMetadata().getAnnotations().get(WITNESS_OF)));
    }

    private static @Nullable ApiException ifForbidden(Runnable read) {
        try {
            read.run();
            return null;
        } catch (ApiException e) {
            if (e.code() != 403) {
                throw e;
            }
            return e;
        }
    }

    /**
     * When the children are dealt with, and before the owner goes, after which the operator may be uninstalled at once.
     */
    void dismiss(Snapshot<?> owner, Permit permit) {
        leases.unlessRefused(
                WITNESS,
                owner.key(),
                () -> leases.discardWitnesses(
                        owner.key(),
                        witness -> leases.isOurs(witness) && witness.ownerUid().equals(owner.uid()),
                        permit));
    }
}
