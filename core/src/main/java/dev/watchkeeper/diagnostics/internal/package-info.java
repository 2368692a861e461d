/** Metrics, health, findings and the status server, over what the other layers report. Not offered to users. */
@NullMarked
package dev.watchkeeper.diagnostics.internal;

import org.jspecify.annotations.NullMarked;
