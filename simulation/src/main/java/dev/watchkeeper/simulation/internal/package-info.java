/**
 * The core's real informers, checkpoints, election and sharding, on one thread and in simulated time, against models of
 * the server. A seed decides everything, so any history can be replayed. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.simulation.internal;

import org.jspecify.annotations.NullMarked;
