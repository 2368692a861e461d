package dev.watchkeeper.controller.internal;

import dev.watchkeeper.controller.Trigger;

/** The reasons for a reconcile that say no more than their type. */
final class Triggers {
    static final Trigger START = of(Trigger.Type.START);
    static final Trigger RESYNC = of(Trigger.Type.RESYNC);
    static final Trigger RETRY = of(Trigger.Type.RETRY);
    static final Trigger SCHEDULED = of(Trigger.Type.SCHEDULED);
    static final Trigger EXTERNAL = of(Trigger.Type.EXTERNAL);

    private Triggers() {}

    private static Trigger of(Trigger.Type type) {
        return new Trigger(type, "", "");
    }
}
