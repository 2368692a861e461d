package dev.watchkeeper.client.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.Discovery;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Makes the reconciled object the owner of what it applies and creates, where that takes nothing from anyone. An owner
 * that is being deleted adopts nothing, and makes nothing while the garbage collector is at work on its children.
 */
final class OwningWriter implements Writer {
    private final Snapshot<?> owner;
    private final boolean owning;
    private final Predicate<Target<?>> marked;
    private final OwnerCheck check;
    private final WriteMemory memory;
    private final Discovery discovery;
    private final String fieldManager;
    private final Writer next;

    private final Predicate<Target<?>> isOwner;

    OwningWriter(
            WriteScope scope, boolean owning, OwnerCheck check, Discovery discovery, String fieldManager, Writer next) {
        owner = scope.object();
        isOwner = scope::isReconciled;
        marked = scope.marked();
        memory = scope.memory();
        this.owning = owning;
        this.check = check;
        this.discovery = discovery;
        this.fieldManager = fieldManager;
        this.next = next;
    }

    @Override
    public Written write(Write write) {
        Target<?> target = write.target();
        boolean makesChild = (write.verb() == Write.Verb.APPLY || write.verb() == Write.Verb.CREATE)
                && write.subresource().isEmpty()
                && target.resource().listable()
                && !isOwner.test(target);
        if (!makesChild) {
            return next.write(write);
        }
        Observed child = write.observed();
        // A member cluster may be home under another name, and an object must not become its own child.
        if (child != null && child.hasUid(owner.uid())) {
            return next.write(write);
        }
        boolean exists = child != null && child.exists();
        Owner controller = exists ? controllerOf(requireNonNull(child)) : null;
        if (!owning) {
            if (controller != null && wouldDropReference(requireNonNull(child), controller, write)) {
                throw controlledByAnother(write, controller);
            }
            // A reference that the caller has set by hand needs the same care as ours.
            if ((exists && isOurs(requireNonNull(child)))
                    || reference(write.body()).isEmpty()) {
                return next.write(write);
            }
        } else if (!marked.test(target)) {
            requireSameNamespace(target);
        }
        if (child == null || !child.exists()) {
            return create(write);
        }
        if (controller != null
                && !isPredecessor(controller)
                && (reference(write.body()).map(OwningWriter::controls).orElse(true)
                        || wouldDropReference(child, controller, write))) {
            throw controlledByAnother(write, controller);
        }
        return isOurs(child) ? next.write(withReference(write)) : adopt(write, child, controller);
    }

    private Written create(Write write) {
        // A child that we knew has gone, perhaps because of a deletion that began after the last answer.
        OwnerCheck.State state = memory.hasApplied(write.target()) ? check.now() : check.recently();
        if (state == OwnerCheck.State.COLLECTING || state == OwnerCheck.State.GONE) {
            throw going(write);
        }
        return next.write(withReference(write));
    }

    /** The child was read before its owner is, so one that the collector has just orphaned is never taken back. */
    private Written adopt(Write write, Observed child, @Nullable Owner controller) {
        OwnerCheck.State state = check.cached() == OwnerCheck.State.ALIVE ? check.now() : check.cached();
        if (state == OwnerCheck.State.GONE) {
            throw going(write);
        }
        if (state != OwnerCheck.State.ALIVE) {
            if (controller != null) {
                throw going(write);
            }
            return next.write(write.editing("-owner", body -> removeReference(body, owner.uid())));
        }
        if (controller != null
                && isPredecessor(controller)
                && child.metadata().owners().contains(controller)) {
            // An apply cannot remove a reference that a create or another manager has set.
            var patch = Json.object();
            patch.putObject("metadata").set("ownerReferences", child.tree().at("/metadata/ownerReferences"));
            removeReference(patch, controller.uid());
            addReference(patch);
            next.write(new Write(Write.Verb.PATCH, write.target(), patch::deepCopy)
                    .only(child.metadata().uid(), child.metadata().resourceVersion()));
            throw new NeedsLiveState();
        }
        return next.write(withReference(write));
    }

    private void requireSameNamespace(Target<?> target) {
        if (owner.namespace().isEmpty() || owner.namespace().equals(target.key().namespace())) {
            return;
        }
        if (discovery.confirm(target.kind()).namespaced() != target.resource().namespaced()) {
            throw new ApiException(409, "ScopeChanged", target.kind() + " has changed its scope", Duration.ZERO);
        }
        throw new TerminalException(target + " cannot be owned from the namespace " + owner.namespace()
                + "; declare its kind with ownsElsewhere, or write it through context.unowned()");
    }

    /** The controlling owner, unless that is the reconciled object. */
    private @Nullable Owner controllerOf(Observed child) {
        for (Owner each : child.metadata().owners()) {
            if (each.controller() && !each.uid().equals(owner.uid())) {
                return each;
            }
        }
        String uid = child.metadata().labels().get(OwnerMark.LABEL);
        return uid == null || uid.equals(owner.uid())
                ? null
                : OwnerMark.owner(MetadataReader.annotations(child.json()))
                        .map(id -> new Owner(
                                id.group() + "/",
                                id.kind(),
                                id.key().namespace().equals(owner.namespace())
                                        ? id.key().name()
                                        : id.key().toString(),
                                uid,
                                true))
                        .orElse(null);
    }

    private boolean isOurs(Observed child) {
        for (Owner each : child.metadata().owners()) {
            if (each.uid().equals(owner.uid())) {
                return true;
            }
        }
        return owner.uid().equals(child.metadata().labels().get(OwnerMark.LABEL));
    }

    private boolean isPredecessor(Owner other) {
        return other.name().equals(owner.name())
                && Target.Id.of(owner.kind(), owner.key())
                        .equals(new Target.Id(
                                other.apiVersion()
                                        .substring(
                                                0,
                                                Math.max(0, other.apiVersion().indexOf('/'))),
                                other.kind(),
                                owner.key()));
    }

    /** All of a controller's objects apply under one name, so leaving out another's reference would remove it. */
    private boolean wouldDropReference(Observed child, Owner controller, Write write) {
        ManagedFields fields = child.managedFields();
        if (fields == null) {
            throw new NeedsLiveState();
        }
        JsonNode held = fields.appliedBy(fieldManager, "").path("f:metadata");
        return (held.path("f:ownerReferences").has("k:{\"uid\":\"" + controller.uid() + "\"}")
                        || held.path("f:labels").has("f:" + OwnerMark.LABEL))
                && !write.body()
                        .at("/metadata/ownerReferences")
                        .findValuesAsString("uid")
                        .contains(controller.uid());
    }

    private Write withReference(Write write) {
        return owning && marked.test(write.target())
                ? write.editing("+mark", body -> OwnerMark.add(body, owner))
                : write.editing("+owner", this::addReference);
    }

    private void addReference(ObjectNode body) {
        if (reference(body).isEmpty()) {
            body.withArray("/metadata/ownerReferences")
                    .addObject()
                    .put("apiVersion", owner.kind().apiVersion())
                    .put("kind", owner.kind().name())
                    .put("name", owner.name())
                    .put("uid", owner.uid())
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
                .filter(reference -> reference.path("uid").asString("").equals(owner.uid()))
                .findFirst();
    }

    private static boolean controls(JsonNode reference) {
        return reference.path("controller").asBoolean(false);
    }

    private RuntimeException controlledByAnother(Write write, Owner controller) {
        return requireNonNull(write.observed()).isLive()
                ? new ApiException(
                        409,
                        "AlreadyOwned",
                        write.target() + " is controlled by " + controller.kind() + " " + controller.name() + ", so "
                                + owner.kind().name() + " " + owner.name() + " cannot have it",
                        Duration.ZERO)
                : new NeedsLiveState();
    }

    private PostponedException going(Write write) {
        return new PostponedException(
                "Deleting", write.target() + " is not written, as its owner " + owner.key() + " is being deleted");
    }
}
