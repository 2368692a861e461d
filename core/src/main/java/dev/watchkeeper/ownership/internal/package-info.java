/**
 * Which keys this process may work on, and what runs only while it leads. Nothing here knows of Leases: the leader
 * package hands out the claims. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.ownership.internal;

import org.jspecify.annotations.NullMarked;
