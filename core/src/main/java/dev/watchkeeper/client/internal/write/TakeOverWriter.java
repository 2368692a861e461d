package dev.watchkeeper.client.internal.write;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Before an apply, makes the fields of former managers ours, so that the apply removes those that it leaves out. Only
 * metadata changes, so nothing rolls, and a crash in between is harmless.
 */
public record TakeOverWriter(
        Set<String> formerManagers, String fieldManager, Predicate<Target<?>> isReconciled, Writer next)
        implements Writer {
    @Override
    public Written write(Write write) {
        Observed state = write.observed();
        if (write.verb() != Write.Verb.APPLY || state == null || !state.exists()) {
            return next.write(write);
        }
        // People's tools may share a former operator's name, and the reconciled object's spec is theirs.
        Set<String> former = isReconciled.test(write.target()) && !write.isStatus() ? Set.of() : formerManagers;
        if (former.isEmpty() && !write.target().kind().name().equals("Secret")) {
            return next.write(write);
        }
        ManagedFields fields = state.managedFields();
        var apply = new ManagedFields.Apply(write.target(), write.subresource());
        boolean unknown = fields == null || (fields.entries().isEmpty() && !former.isEmpty());
        if (!state.isLive() && (unknown || requireNonNull(fields).needsTakeOver(former, fieldManager, apply))) {
            throw new NeedsLiveState();
        }
        if (fields == null || !fields.needsTakeOver(former, fieldManager, apply)) {
            return next.write(write);
        }
        ObjectNode patch = Json.object();
        patch.putObject("metadata").set("managedFields", fields.takenOver(former, fieldManager, apply));
        if (write.claims()) {
            nameOwner(write.body(), state, patch);
        }
        next.write(new Write(Write.Verb.PATCH, write.target(), patch::deepCopy)
                .only(state.metadata().uid(), state.metadata().resourceVersion()));
        throw new NeedsLiveState();
    }

    /** The former manager's fields may be all that shows the object to be ours, so it gets its owner as they go. */
    private static void nameOwner(JsonNode body, Observed state, ObjectNode patch) {
        if (Ownership.controllerOf(state.metadata()) == null) {
            ArrayNode references = patch.withArray("/metadata/ownerReferences");
            Stream.of(body, state.tree())
                    .flatMap(object -> object.at("/metadata/ownerReferences").valueStream())
                    .filter(reference -> !references.findValues("uid").contains(reference.path("uid")))
                    .forEachOrdered(references::add);
            OwnerMark.copy(body, patch);
        }
    }
}
