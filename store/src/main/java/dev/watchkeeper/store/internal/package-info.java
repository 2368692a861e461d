/**
 * What survives a restart. The warm start, a durable subscriber's log and the ledger of deletes each keep snapshots in
 * a {@code CheckpointFile}, through a {@code BatchWriter} that commits on a pooled thread. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.store.internal;

import org.jspecify.annotations.NullMarked;
