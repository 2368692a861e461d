package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;

/**
 * An object whose reconcile keeps failing, or whose cleanup has not finished.
 *
 * @param since a {@link System#nanoTime()}
 */
public record Trouble(Key key, boolean cleanup, int failures, long since, String message) {}
