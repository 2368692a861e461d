package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Clock;

/**
 * An object whose reconcile keeps failing, or whose cleanup has not finished.
 *
 * @param since a {@link Clock#nanos()}
 */
public record FailingObject(Key key, boolean cleanup, int failures, long since, String message) {}
