/** What the runtime asks of a store. The module {@code watchkeeper-store} does the work. */
@NullMarked
package dev.watchkeeper.informer.internal.storage;

import org.jspecify.annotations.NullMarked;
