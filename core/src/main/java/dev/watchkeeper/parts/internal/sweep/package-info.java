/**
 * Removes outside entries whose owner has gone. Listings are periodic jobs. A removal runs on the worker that holds the
 * owner's key, unless another replica holds it.
 */
@NullMarked
package dev.watchkeeper.parts.internal.sweep;

import org.jspecify.annotations.NullMarked;
