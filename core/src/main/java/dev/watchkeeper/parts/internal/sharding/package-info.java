/** Divides the keys among replicas, on the election's thread. */
@NullMarked
package dev.watchkeeper.parts.internal.sharding;

import org.jspecify.annotations.NullMarked;
