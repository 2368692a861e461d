/**
 * The {@code EventRouter} turns changes into keys, {@code Workers} take keys, a {@code Reconciliation} passes one key
 * through the controller's {@code Part}s, and the {@code RetryPolicy} says what follows. A {@code RunningController}
 * holds these. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.controller.internal;

import org.jspecify.annotations.NullMarked;
