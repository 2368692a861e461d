/** Applies patches to trees, without a server. Pure. */
@NullMarked
package dev.watchkeeper.parts.internal.patch;

import org.jspecify.annotations.NullMarked;
