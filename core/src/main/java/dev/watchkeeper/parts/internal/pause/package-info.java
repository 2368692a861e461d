/** Holds back the reconcile and the cleanup of an object that has the pausing annotation. */
@NullMarked
package dev.watchkeeper.parts.internal.pause;

import org.jspecify.annotations.NullMarked;
