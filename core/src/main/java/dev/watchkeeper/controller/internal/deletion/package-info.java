/**
 * What a controller destroys or lets go of, and the deletes that it is owed. Each effect runs on the worker that holds
 * the key.
 */
@NullMarked
package dev.watchkeeper.controller.internal.deletion;

import org.jspecify.annotations.NullMarked;
