/**
 * Liveness for machines that are not kubelets. Intent ({@code spec.bypass}) and observation (the heartbeat) never feed
 * each other: they meet only in {@code status.schedulable}.
 */
@NullMarked
package dev.watchkeeper.fleet;

import org.jspecify.annotations.NullMarked;
