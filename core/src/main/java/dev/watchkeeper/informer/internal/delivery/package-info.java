/** Carries changes from a cache to each handler, in order. Handlers run on pooled threads. */
@NullMarked
package dev.watchkeeper.informer.internal.delivery;

import org.jspecify.annotations.NullMarked;
