/** Metrics, health and findings, over what the other layers report. Not offered to users. */
@NullMarked
package dev.watchkeeper.diagnostics.internal;

import org.jspecify.annotations.NullMarked;
