/** Leader election and sharding, which both hand out {@code Grant}s. Not offered to users. */
@NullMarked
package dev.watchkeeper.leader.internal;

import org.jspecify.annotations.NullMarked;
