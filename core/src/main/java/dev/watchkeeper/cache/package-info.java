/** Immutable snapshots of objects, and the ways to look them up. Everything here is safe on any thread. */
@NullMarked
package dev.watchkeeper.cache;

import org.jspecify.annotations.NullMarked;
