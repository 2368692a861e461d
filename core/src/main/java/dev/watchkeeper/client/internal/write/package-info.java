/** The chain of writers, and what it remembers. It runs on the caller's thread. */
@NullMarked
package dev.watchkeeper.client.internal.write;

import org.jspecify.annotations.NullMarked;
