/** One worker's turn with one key, and what follows from it. */
@NullMarked
package dev.watchkeeper.controller.internal.reconcile;

import org.jspecify.annotations.NullMarked;
