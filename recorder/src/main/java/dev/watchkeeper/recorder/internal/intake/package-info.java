/** Turns the cluster's changes into redacted records, on the informers' threads. */
@NullMarked
package dev.watchkeeper.recorder.internal.intake;

import org.jspecify.annotations.NullMarked;
