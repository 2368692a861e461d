/** The benchmark's cache scenarios on the official Java client. */
@NullMarked
package dev.watchkeeper.peers.official;

import org.jspecify.annotations.NullMarked;
