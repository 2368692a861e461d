/** Sends records to their receivers. Each sink has a cursor and a thread of its own. */
@NullMarked
package dev.watchkeeper.recorder.internal.sink;

import org.jspecify.annotations.NullMarked;
