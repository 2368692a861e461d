/**
 * What a controller destroys or lets go of, the evidence that it keeps for that, and the deletes that it is owed. Each
 * effect runs on the worker that holds the key, but for a sweep's removal under a key of another replica.
 */
@NullMarked
package dev.watchkeeper.controller.internal.deletion;

import org.jspecify.annotations.NullMarked;
