package dev.watchkeeper.client.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.Set;
import java.util.function.Predicate;
import tools.jackson.databind.node.ObjectNode;

/**
 * Before an apply, makes the fields of former managers ours, so that the apply removes those that it leaves out. Only
 * {@code managedFields} change, so nothing rolls, and a crash in between is harmless.
 */
record TakeOverWriter(Set<String> formerManagers, String fieldManager, Predicate<Target<?>> isReconciled, Writer next)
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
        next.write(new Write(Write.Verb.PATCH, write.target(), patch::deepCopy)
                .only(state.metadata().uid(), state.metadata().resourceVersion()));
        throw new NeedsLiveState();
    }
}
