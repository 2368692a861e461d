/**
 * An API server in memory, behind the runtime's transport. A request is answered on its caller's thread, under one
 * lock.
 */
@NullMarked
package dev.watchkeeper.memory.internal;

import org.jspecify.annotations.NullMarked;
