package dev.watchkeeper.parts.internal.sweep;

import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.runtime.internal.SecretValues;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An outside system that an object has named, and how it is swept.
 *
 * @param secrets what had been read when it was named, as its address may hold credentials
 */
public record OutsideSystem(Function<?, Sweep> declaration, Object address, SecretValues secrets) {
    public OutsideSystem(Function<?, Sweep> declaration, Object address) {
        this(declaration, address, new SecretValues(""));
        secrets.addAll(SecretValues.current());
    }

    @SuppressWarnings("unchecked") // The builder has paired the two.
    public SweepSpec sweep() {
        return (SweepSpec) ((Function<Object, Sweep>) declaration).apply(address);
    }

    // Without the function's identity, so that systems come in the same order in every run.
    @Override
    public int hashCode() {
        return address.hashCode();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof OutsideSystem system
                && declaration.equals(system.declaration)
                && address.equals(system.address);
    }

    @Override
    public String toString() {
        return "an outside system";
    }
}
