/**
 * Leader election. A {@code LeaseProtocol} takes turns over a {@code LeaseStore} and hands out claims, and the
 * {@code Coordinator} runs it. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.leader.internal;

import org.jspecify.annotations.NullMarked;
