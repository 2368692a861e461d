package dev.watchkeeper.controller;

import java.util.Locale;

/**
 * A reason why a reconcile runs. It is for logs and diagnosis: triggers are merged and are lost in a restart, so what a
 * reconciler does must not depend on them.
 *
 * @param source the kind that changed, or the name of an external source; otherwise empty
 * @param object the key of what changed; otherwise empty
 */
public record Trigger(Type type, String source, String object) {
    /** The sorts of reason. More may be added. */
    public enum Type {
        /** The object was there when the controller started or took over. */
        START,
        CHANGE,
        RESYNC,
        /** The last attempt failed. */
        RETRY,
        /** The last reconcile asked for it. */
        SCHEDULED,
        /** {@link Controller#trigger}, a poll or a sweep. */
        EXTERNAL
    }

    @Override
    public String toString() {
        return (type.name().toLowerCase(Locale.ROOT) + " " + source + " " + object).strip();
    }
}
