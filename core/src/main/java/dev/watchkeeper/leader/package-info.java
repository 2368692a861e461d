/** How replicas divide work through Leases. Each manager renews on a thread of its own, past any rate limit. */
@NullMarked
package dev.watchkeeper.leader;

import org.jspecify.annotations.NullMarked;
