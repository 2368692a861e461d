/** Writes the status and the conditions that a reconcile has set, and reports how it ended. It runs on the workers. */
@NullMarked
package dev.watchkeeper.parts.internal.status;

import org.jspecify.annotations.NullMarked;
