/** Long work that a reconcile starts, on threads of its own. */
@NullMarked
package dev.watchkeeper.parts.internal.background;

import org.jspecify.annotations.NullMarked;
