/**
 * The {@code EventRouter} turns changes into keys, {@code Workers} take keys, a {@code Reconciliation} handles one key
 * once, and the {@code RetryPolicy} says what follows. A {@code RunningController} holds these. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.controller.internal;

import org.jspecify.annotations.NullMarked;
