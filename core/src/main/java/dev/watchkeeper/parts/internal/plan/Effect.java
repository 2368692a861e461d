package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.client.internal.state.Target;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * One object's way from what is stored to what is planned. A state is null where there is no object.
 *
 * @param replaced whether it was deleted on the way
 * @param orphans whether that deletion leaves its dependents
 * @param writer the controller and the object that it reconciled
 * @param unchecked why the server has not checked all of the planned state; later writes add to it
 */
record Effect(
        Target<?> target,
        @Nullable ObjectNode stored,
        @Nullable ObjectNode planned,
        boolean replaced,
        boolean orphans,
        String writer,
        Set<String> unchecked) {
    /** Whether the planned object is the one that the server has, and not its successor. */
    boolean isOnServer() {
        return stored != null && !replaced;
    }

    Effect leadingTo(ObjectNode state) {
        return new Effect(target, stored, state, replaced, orphans, writer, unchecked);
    }

    Effect deleted(boolean leavingDependents) {
        return new Effect(target, stored, null, true, leavingDependents, writer, unchecked);
    }
}
