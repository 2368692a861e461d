/** One request on one connection, and the wrappers that measure, trace and pace it. It blocks the caller's thread. */
@NullMarked
package dev.watchkeeper.transport.internal.http;

import org.jspecify.annotations.NullMarked;
