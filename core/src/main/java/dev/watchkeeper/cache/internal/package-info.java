/** Compression, interning and the indexed store. Not offered to users. */
@NullMarked
package dev.watchkeeper.cache.internal;

import org.jspecify.annotations.NullMarked;
