/**
 * Requests to one API server, on the caller's thread. A {@code RestClient} sends them through a chain of
 * {@code Transport}s that ends in the {@code HttpTransport}. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.transport.internal;

import org.jspecify.annotations.NullMarked;
