package dev.watchkeeper.client.internal.deletion;

/** What an owner's deletion means for its children. */
public enum DeletionPolicy {
    /** They go, in the background or the foreground. */
    CASCADE,
    ORPHAN,
    /** The evidence is missing, so the children that no reference ties to the owner stay. */
    UNKNOWN
}
