/** Judges a change to a CRD from its two states alone. It runs on its caller's thread, and reaches no cluster. */
@NullMarked
package dev.watchkeeper.packaging.check.internal;

import org.jspecify.annotations.NullMarked;
