/** Reconciles every object once with dry runs, and reports what would change. */
@NullMarked
package dev.watchkeeper.parts.internal.plan;

import org.jspecify.annotations.NullMarked;
