/** Reconciles the objects whose outside state has changed. The readings are periodic jobs. */
@NullMarked
package dev.watchkeeper.parts.internal.poll;

import org.jspecify.annotations.NullMarked;
