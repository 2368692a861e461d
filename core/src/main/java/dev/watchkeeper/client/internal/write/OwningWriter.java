package dev.watchkeeper.client.internal.write;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.ownership.Claimant;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.Discovery;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Makes the reconciled object the owner of what it applies and creates, where that takes nothing from anyone. An owner
 * that is being deleted adopts nothing, and makes nothing while the garbage collector is at work on its children.
 *
 * @param owning false for a client that sets no owner by itself
 */
public record OwningWriter(WriteScope scope, boolean owning, OwnerCheck check, Discovery discovery, Writer next)
        implements Writer {
    @Override
    public Written write(Write write) {
        Target<?> target = write.target();
        Observed child = write.observed();
        // A member cluster may be home under another name, and an object must not become its own child.
        if (scope.we().isOwner(target) || (child != null && child.hasUid(owner().uid()))) {
            return check.wrote(next.write(write));
        }
        if (write.verb() == Write.Verb.PATCH && write.adopts()) {
            return next.write(claimed(write, Set.of(), true));
        }
        if ((write.verb() != Write.Verb.APPLY && write.verb() != Write.Verb.CREATE)
                || !write.subresource().isEmpty()
                || !target.resource().listable()) {
            return next.write(write);
        }
        if (owning && !scope.elsewhere().test(target)) {
            requireSameNamespace(target);
        }
        if (child == null || !child.exists()) {
            return owning || reference(write.peek()).isPresent() ? create(write) : next.write(write);
        }
        // The commonest write of all, and it needs no judging: our last apply left the child just so.
        if (owning
                && isReferenced(child)
                && scope.memory().hasLeft(target, child.metadata())
                && scope.memory().hasMade(target.id(), child.metadata().uid())
                && !child.metadata().labels().containsKey(OwnerMark.LABEL)) {
            return next.write(claimed(write, Set.of(), false));
        }
        return judged(write, child, Ownership.of(scope.we(), target.kind(), child));
    }

    private Written judged(Write write, Observed child, Ownership whose) {
        boolean byHand = reference(write.peek()).isPresent();
        boolean claims = claims(write.peek());
        boolean refused = switch (whose) {
            case ANOTHERS -> claims || wouldDropOwner(child, write);
            case SIBLINGS, UNKNOWN -> claims;
            case NOBODYS -> claims && !write.adopts();
            case PREDECESSORS -> !owning && !byHand && wouldDropOwner(child, write);
            case OURS, SHARED, ORPHANED -> false;
        };
        if (refused && !child.isLive()) {
            throw new NeedsLiveState();
        } else if (refused) {
            scope.onObstacle().accept(write.target(), child.metadata().resourceVersion());
            throw new ApiException(409, "AlreadyOwned", write.target() + whyNot(write, child, whose), Duration.ZERO);
        }

        boolean attached = isReferenced(child)
                || (whose.isOurs()
                        && owner().uid().equals(child.metadata().labels().get(OwnerMark.LABEL)));
        if (!owning && (attached || !byHand)) {
            return next.write(write);
        }
        return attached
                ? next.write(claimed(write, otherSites(child, whose), claims && whose == Ownership.NOBODYS))
                : adopt(write, child, whose);
    }

    /** A reference that does not control may stand beside another's that does. */
    private boolean claims(JsonNode body) {
        return reference(body)
                .map(reference -> reference.path("controller").asBoolean(false))
                .orElse(owning);
    }

    private Set<String> otherSites(Observed child, Ownership whose) {
        return whose == Ownership.SHARED ? OwnerMark.otherSites(scope.we(), child) : Set.of();
    }

    private String whyNot(Write write, Observed child, Ownership whose) {
        Target.Id other = Ownership.ownerOf(scope.we(), write.target().kind(), child);
        String cannot = ", so " + owner().kind().name() + " " + owner().name() + " cannot have it";
        if (whose == Ownership.SIBLINGS) {
            String maker = Text.line(Ownership.makerOf(child), 200);
            return " was made by the controller " + maker + ", so " + scope.we().controller()
                    + " cannot have it. If it replaces that one, declare formerManagers(\"" + maker + "\")";
        }
        Target.Id former = OwnerMark.madeFor(child.annotations());
        if (other == null && former != null && !OwnerMark.namesOwner(child.annotations(), owner())) {
            return " was made for " + Text.line(former.kind() + " " + former.key(), 400) + cannot
                    + ". Delete it, or apply it with Apply.adopting()";
        }
        if (other == null || whose == Ownership.NOBODYS) {
            return " exists, and this controller did not make it" + cannot
                    + ". Rename or delete it, or apply it with Apply.adopting()";
        }
        return " is controlled by " + other.kind() + " "
                + (other.key().namespace().equals(owner().namespace())
                        ? other.key().name()
                        : other.key())
                + (other.equals(Target.Id.of(owner().kind(), owner().key()))
                        ? " of another cluster" + cannot + ". If that has gone, remove the label " + OwnerMark.LABEL
                        : cannot);
    }

    private Written create(Write write) {
        // A child that we knew has gone, perhaps because of a deletion that began after the last answer.
        OwnerCheck.State state = scope.memory().hasApplied(write.target()) ? check.now() : check.recently();
        if (state == OwnerCheck.State.COLLECTING || state == OwnerCheck.State.GONE) {
            throw going(write);
        }
        return next.write(claimed(write, Set.of(), true));
    }

    /** The child was read before its owner is, so one that the collector has just orphaned is never taken back. */
    private Written adopt(Write write, Observed child, Ownership whose) {
        OwnerCheck.State state = check.cached() == OwnerCheck.State.ALIVE ? check.now() : check.cached();
        if (state == OwnerCheck.State.GONE
                || (state != OwnerCheck.State.ALIVE
                        && Ownership.ownerOf(scope.we(), write.target().kind(), child) != null)) {
            throw going(write);
        }
        if (state != OwnerCheck.State.ALIVE) {
            // The mark stays, or an orphan with no other field of ours could not be told from a stranger's object.

            return next.write(write.editing("-owner", body -> {
                removeReference(body, owner().uid());
                if (whose == Ownership.ORPHANED) {
                    OwnerMark.keepIn(body, child);
                }
            }));
        }
        Owner predecessor = Ownership.controllerOf(child.metadata());
        if (predecessor != null && (whose.isOurs() || claims(write.peek()))) {
            // An apply cannot remove a reference that a create or another manager has set.
            var patch = Json.object();
            patch.putObject("metadata").set("ownerReferences", child.tree().at("/metadata/ownerReferences"));
            removeReference(patch, predecessor.uid());
            addReference(patch);
            next.write(new Write(Write.Verb.PATCH, write.target(), patch::deepCopy)
                    .only(child.metadata().uid(), child.metadata().resourceVersion()));
            throw new NeedsLiveState();
        }
        return next.write(claimed(write, otherSites(child, whose), claims(write.peek()) && whose == Ownership.NOBODYS));
    }

    private void requireSameNamespace(Target<?> target) {
        if (owner().namespace().isEmpty()
                || owner().namespace().equals(target.key().namespace())) {
            return;
        }
        if (discovery.confirm(target.kind()).namespaced() != target.resource().namespaced()) {
            throw new ApiException(409, "ScopeChanged", target.kind() + " has changed its scope", Duration.ZERO);
        }
        throw new TerminalException(target + " cannot be owned from the namespace " + owner().namespace()
                + "; declare its kind with ownsElsewhere, or write it through context.unowned()");
    }

    /**
     * All of a controller's objects apply under one name, so leaving out another's reference or label would remove it.
     */
    private boolean wouldDropOwner(Observed child, Write write) {
        ManagedFields fields = child.managedFields();
        if (fields == null) {
            throw new NeedsLiveState();
        }
        Owner controller = Ownership.controllerOf(child.metadata());
        String uid = controller == null ? null : controller.uid();
        return fields.holders(uid).getOrDefault(scope.we().controller(), false)
                && !write.peek()
                        .at("/metadata/ownerReferences")
                        .findValuesAsString("uid")
                        .contains(uid);
    }

    /**
     * Names the owner, and keeps what our other sites need of the child. A child beside its owner gets a mark only as
     * it is {@code taken}, by its creation or adoption, since a new annotation raises a Deployment's generation.
     */
    private Write claimed(Write write, Set<String> otherSites, boolean taken) {
        Claimant we = scope.we();
        Observed child = write.observed();

        boolean elsewhere = owning && scope.elsewhere().test(write.target());
        boolean labelled = elsewhere || !otherSites.isEmpty();
        Set<String> sites = new TreeSet<>(otherSites);
        sites.add(we.site());
        return (owning ? write.claiming() : write).editing(labelled ? "+" + sites : "+owner", body -> {
            boolean controls = claims(body);
            if (!elsewhere || (otherSites.contains(Claimant.HOME) && isReferenced(requireNonNull(child)))) {
                addReference(body);
            }
            if (labelled) {
                body.withObject("/metadata/labels").put(OwnerMark.LABEL, owner().uid());
            }
            if (owning && child != null) {
                OwnerMark.keepIn(body, child);
            }
            if (labelled || (owning && taken)) {
                OwnerMark.addOwner(body, owner());
            }
            if (owning
                    && (labelled
                            || taken
                            || (controls && body.at("/metadata/annotations").has(OwnerMark.MARK)))) {
                String home =
                        sites.equals(Set.of(Claimant.HOME)) ? "" : we.homeId().get();
                new OwnerMark(we.controller(), home, sites, write.target().id().toString()).addTo(body);
            }
        });
    }

    private void addReference(ObjectNode body) {
        if (reference(body).isEmpty()) {
            body.withArray("/metadata/ownerReferences")
                    .addObject()
                    .put("apiVersion", owner().kind().apiVersion())
                    .put("kind", owner().kind().name())
                    .put("name", owner().name())
                    .put("uid", owner().uid())
                    .put("controller", true)
                    .put("blockOwnerDeletion", true);
        }
    }

    private static void removeReference(ObjectNode body, String uid) {
        if (body.at("/metadata/ownerReferences") instanceof ArrayNode references) {
            references.removeIf(reference -> reference.path("uid").asString("").equals(uid));
        }
    }

    private Optional<JsonNode> reference(JsonNode body) {
        return body.at("/metadata/ownerReferences")
                .valueStream()
                .filter(reference -> reference.path("uid").asString("").equals(owner().uid()))
                .findFirst();
    }

    private boolean isReferenced(Observed child) {
        String uid = owner().uid();
        return child.metadata().owners().stream()
                .anyMatch(reference -> reference.uid().equals(uid));
    }

    private Snapshot<?> owner() {
        return scope.we().owner();
    }

    private RuntimeException going(Write write) {
        return new Refusal.Thrown(
                Refusal.Reason.DELETING,
                write.target() + " is not written, as its owner " + owner().key() + " is being deleted");
    }
}
