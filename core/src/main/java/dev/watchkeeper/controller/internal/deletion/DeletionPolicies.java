package dev.watchkeeper.controller.internal.deletion;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Deletions;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.client.internal.Write;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.apps.ControllerRevision;
import io.fabric8.kubernetes.api.model.apps.ControllerRevisionBuilder;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import tools.jackson.databind.node.ObjectNode;

/**
 * Whether an owner was deleted with the orphan policy, which spares its children elsewhere. The server's only sign is a
 * finalizer that the garbage collector soon removes. But the collector also strips the references to an orphaning
 * owner, so each owner gets a <em>witness</em>: a ControllerRevision beside it, which holds nothing but a reference.
 */
public final class DeletionPolicies {
    /** On the owner, once it is known to orphan. It holds the owner's UID, so that a copy is not affected. */
    private static final String NOTE = "watchkeeper.dev/orphan-children";

    /** On the witness; it holds the owner's UID. */
    private static final String WITNESS_OF = "watchkeeper.dev/witness-of";

    private static final Kind<ControllerRevision> WITNESS = Kind.of(ControllerRevision.class);

    /** What the watch has shown of a deletion. */
    private enum Seen {
        UNDER_WAY,
        FROM_THE_START,
        ORPHANING
    }

    private final String controller;
    private final Troubles troubles;
    private final Map<String, Seen> seen = new ConcurrentHashMap<>();

    public DeletionPolicies(String controller, Troubles troubles) {
        this.controller = controller;
        this.troubles = troubles;
    }

    public void observe(Change.OfObject<?> change) {
        Snapshot<?> object = change.object();
        if (change instanceof Change.Deleted) {
            seen.remove(object.uid());
        } else if (object.deletionTime().isPresent()) {
            boolean start = change instanceof Change.Updated<?> update
                    && update.previous().deletionTime().isEmpty()
                    && !update.inferred()
                    && !update.coalesced();
            seen.merge(
                    object.uid(),
                    object.finalizers().contains("orphan")
                            ? Seen.ORPHANING
                            : start ? Seen.FROM_THE_START : Seen.UNDER_WAY,
                    BinaryOperator.maxBy(Comparator.naturalOrder()));
        }
    }

    /** A cache runs ahead of its mailbox, and may already show a state after the one that tells. */
    public boolean isKnown(Snapshot<?> deleting) {
        return seen.containsKey(deleting.uid());
    }

    /** Before an owner's first child elsewhere. Says false if the role does not allow a witness. */
    public boolean ensureWitness(Snapshot<?> owner, LiveClient client) {
        try {
            if (witness(owner, client)
                    .filter(witness -> witness.getOwnerReferenceFor(owner.uid()).isPresent())
                    .isEmpty()) {
                client.apply(
                        new ControllerRevisionBuilder()
                                .withNewMetadata()
                                .withName(nameFor(owner))
                                .addToAnnotations(WITNESS_OF, owner.uid())
                                .endMetadata()
                                .withRevision(0L)
                                .withData(Map.of(
                                        "purpose",
                                        "Tells " + controller
                                                + " whether the owner was deleted with --cascade=orphan."))
                                .build(),
                        Write::adopting);
            }
            troubles.clear(this);
            return true;
        } catch (ApiException e) {
            if (e.code() != 403 || Failures.isNamespaceTerminating(e)) {
                throw e;
            }
            troubles.failed(this, Trouble.Sort.NO_WITNESS, "keeping a ControllerRevision beside each owner", e);
            return false;
        }
    }

    /** It waits if that cannot be known. A witness that has gone was collected, which orphaning never does. */
    public boolean orphans(Snapshot<?> owner, LiveClient client, boolean hasWitness) {
        if (owner.deletionTime().isEmpty()) {
            return false;
        }
        if (owner.finalizers().contains("orphan") || seen.get(owner.uid()) == Seen.ORPHANING || isNoted(owner)) {
            return true;
        }
        try {
            return hasWitness
                    && witness(owner, client)
                            .filter(witness ->
                                    witness.getOwnerReferenceFor(owner.uid()).isEmpty())
                            .isPresent();
        } catch (ApiException e) {
            if (e.code() != 403) {
                throw e;
            }
            if (seen.get(owner.uid()) == Seen.FROM_THE_START) {
                return false;
            }
            throw new Refusal.Thrown(
                    Refusal.Reason.NOT_CURRENT,
                    "it is not known whether it was deleted with --cascade=orphan: " + Text.of(e));
        }
    }

    /** Has the owner itself keep the policy, and removes the witness, which nothing else would now. */
    public void noteOrphaning(Snapshot<?> owner, LiveClient client, Deletions deletions) {
        if (!isNoted(owner)) {
            ObjectNode note = Json.object();
            note.withObject("/metadata/annotations").put(NOTE, owner.uid());
            client.patch(client.target(owner.kind(), owner.key()), owner.uid(), note);
        }
        try {
            witness(owner, client)
                    .ifPresent(witness -> deletions.pass(
                            "deleted ControllerRevision " + Key.of(witness),
                            "its owner " + owner.key() + " has noted what it witnessed",
                            () -> true,
                            () -> client.delete(witness)));
        } catch (ApiException e) {
            if (e.code() != 403) {
                throw e;
            }
        }
    }

    private static boolean isNoted(Snapshot<?> owner) {
        return owner.uid().equals(owner.annotations().get(NOTE));
    }

    private Optional<ControllerRevision> witness(Snapshot<?> owner, LiveClient client) {
        return client.fetch(WITNESS, new Key("", nameFor(owner)))
                .filter(witness -> owner.uid()
                        .equals(witness.getMetadata().getAnnotations().get(WITNESS_OF)));
    }

    /** Without the UID, so that a restored owner takes its witness back. */
    private String nameFor(Snapshot<?> owner) {
        return "watchkeeper-"
                + UUID.nameUUIDFromBytes((controller + "/" + Target.Id.of(owner.kind(), owner.key())).getBytes(UTF_8));
    }
}
