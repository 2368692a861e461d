/**
 * One run of an operator on the real API server, with its faults, and without waiting: every write passes through here,
 * so it is known when all has come to rest.
 */
@NullMarked
package dev.watchkeeper.testkit.internal.run;

import org.jspecify.annotations.NullMarked;
