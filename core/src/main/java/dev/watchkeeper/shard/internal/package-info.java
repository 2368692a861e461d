/**
 * Which keys this process may work on. Nothing here knows of Leases: an election or a sharding hands out the claims.
 * Not offered to users.
 */
@NullMarked
package dev.watchkeeper.shard.internal;

import org.jspecify.annotations.NullMarked;
