/** Answers questions from a journal, on the caller's thread and without a cluster. */
@NullMarked
package dev.watchkeeper.recorder.internal.query;

import org.jspecify.annotations.NullMarked;
