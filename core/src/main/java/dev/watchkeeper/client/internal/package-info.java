/**
 * Live reads and the one write path. A {@code LiveClient} turns each call into a {@code Write}, and hands it to a chain
 * of {@code Writer}s that {@code Clients} puts together. All of it runs on the caller's thread. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.client.internal;

import org.jspecify.annotations.NullMarked;
