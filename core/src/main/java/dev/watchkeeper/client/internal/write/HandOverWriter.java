package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Leaves fields to someone else. Dropping one that we alone hold would reset it, so we go on applying its live value
 * until another manager has taken it.
 */
public record HandOverWriter(String fieldManager, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        Observed state = write.observed();
        if (write.handedOver().isEmpty() || state == null || !state.exists()) {
            return next.write(write);
        }
        return next.write(write.editing("", body -> {
            ManagedFields fields = state.managedFields();
            if (fields == null) {
                throw new NeedsLiveState();
            }
            for (String pointer : write.handedOver()) {
                JsonPointer path = JsonPointer.compile(pointer);
                JsonNode live = state.tree().at(path);
                if (!live.isMissingNode()
                        && !fields.appliedBy(fieldManager, "")
                                .at(pointer.replace("/", "/f:"))
                                .isMissingNode()) {
                    body.withObject(path.head()).set(path.last().getMatchingProperty(), live);
                } else if (body.at(path.head()) instanceof ObjectNode parent) {
                    parent.remove(path.last().getMatchingProperty());
                }
            }
        }));
    }
}
