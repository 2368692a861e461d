package dev.watchkeeper.controller;

import io.fabric8.kubernetes.api.model.HasMetadata;
import org.jspecify.annotations.Nullable;

/** Reads something about one object, such as its state in an outside system. */
public interface Probe<T extends HasMetadata, V> {
    /** The result is compared with {@code equals}, and is never logged. */
    @Nullable
    V read(T object, Context<T> context) throws Exception;
}
