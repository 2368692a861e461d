/**
 * Time, threads and the right to act, each behind an interface. No other package reads a clock or starts a thread, so
 * all of them run unchanged on a simulated scheduler. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.runtime.internal;

import org.jspecify.annotations.NullMarked;
