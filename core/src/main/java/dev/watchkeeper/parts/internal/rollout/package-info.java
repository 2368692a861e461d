/** Judges from its status whether an object has come up. Pure. */
@NullMarked
package dev.watchkeeper.parts.internal.rollout;

import org.jspecify.annotations.NullMarked;
