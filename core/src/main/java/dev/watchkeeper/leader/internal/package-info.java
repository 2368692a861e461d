/**
 * Leader election and sharding. Each is a {@code LeaseProtocol}, which takes turns over a {@code LeaseStore} and hands
 * out claims; the {@code Coordinator} runs it. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.leader.internal;

import org.jspecify.annotations.NullMarked;
