package dev.watchkeeper.controller.internal.source;

import dev.watchkeeper.controller.Trigger;

/** The reasons for a reconcile that say no more than their type. */
public final class Triggers {
    public static final Trigger START = of(Trigger.Type.START);
    public static final Trigger RESYNC = of(Trigger.Type.RESYNC);
    public static final Trigger RETRY = of(Trigger.Type.RETRY);
    public static final Trigger SCHEDULED = of(Trigger.Type.SCHEDULED);
    public static final Trigger EXTERNAL = of(Trigger.Type.EXTERNAL);

    private Triggers() {}

    private static Trigger of(Trigger.Type type) {
        return new Trigger(type, "", "");
    }
}
