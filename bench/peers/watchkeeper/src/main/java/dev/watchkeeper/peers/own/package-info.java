/** The benchmark on Watchkeeper, with the library alone on its class path, as each peer has. */
@NullMarked
package dev.watchkeeper.peers.own;

import org.jspecify.annotations.NullMarked;
