package dev.watchkeeper.manager.internal;

/** Lets the project's other modules reach behind a manager or its builder, with no place for that in the public API. */
public final class Internals {
    /** A public class that has something behind it. */
    public abstract static class Holder<V> {
        private final V held;

        protected Holder(V held) {
            this.held = held;
        }
    }

    private Internals() {}

    public static <V> V of(Holder<V> facade) {
        return facade.held;
    }

    public static <B extends Holder<ManagerOptions>> B embed(B builder, Embedding embedding) {
        of(builder).embedding = embedding;
        return builder;
    }
}
