/**
 * Informers: a cache of one kind that a list and a watch keep current, and handlers that hear of its changes. Each
 * watch has a thread; each handler is called on a pooled thread, one change at a time.
 */
@NullMarked
package dev.watchkeeper.informer;

import org.jspecify.annotations.NullMarked;
