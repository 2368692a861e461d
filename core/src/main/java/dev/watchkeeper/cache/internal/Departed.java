package dev.watchkeeper.cache.internal;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Optional;
import java.util.function.Supplier;

/** The last state of an object that a selector no longer matches. The server has not said whether it still exists. */
public final class Departed<T extends HasMetadata> extends Packed<T> {
    private final Supplier<Optional<Boolean>> lookup;

    public Departed(Packed<T> lastState, Supplier<Optional<Boolean>> lookup) {
        super(lastState);
        this.lookup = lookup;
    }

    /** Asks the server the first time, and blocks for that. Empty if it could not be asked. */
    public Optional<Boolean> stillExists() {
        return lookup.get();
    }
}
