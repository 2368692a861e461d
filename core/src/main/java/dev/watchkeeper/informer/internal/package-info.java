/**
 * A {@code Reflector} reads the server into a {@code Partition}; a {@code Feed} gathers the partitions of one informer
 * and posts their changes to each handler's {@code Mailbox}. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.informer.internal;

import org.jspecify.annotations.NullMarked;
