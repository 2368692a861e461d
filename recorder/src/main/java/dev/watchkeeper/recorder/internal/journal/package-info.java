/** The journal's tables, its index, and what can be read from one record. */
@NullMarked
package dev.watchkeeper.recorder.internal.journal;

import org.jspecify.annotations.NullMarked;
