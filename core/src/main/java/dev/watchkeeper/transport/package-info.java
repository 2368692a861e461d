/** Which cluster to talk to, what a kind is, and how a request fails. Requests run on the caller's thread. */
@NullMarked
package dev.watchkeeper.transport;

import org.jspecify.annotations.NullMarked;
