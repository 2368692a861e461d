package dev.watchkeeper.cache.internal;

/** How much of the object the bytes hold. */
public enum Content {
    /** What the informer asked for. */
    WHOLE,
    /** Metadata alone, as the transform failed. */
    UNUSABLE,
    /** Metadata alone, restored from a store that keeps no secrets. */
    HOLLOW
}
