/**
 * Puts a finalizer on each object, and turns the reconcile of one that is being deleted into its cleanup. It runs on
 * the workers.
 */
@NullMarked
package dev.watchkeeper.parts.internal.finalizer;

import org.jspecify.annotations.NullMarked;
