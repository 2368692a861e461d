/** Keeps the cache of one namespace equal to the server. Each reflector has a thread of its own. */
@NullMarked
package dev.watchkeeper.informer.internal.reflector;

import org.jspecify.annotations.NullMarked;
