/**
 * JSON: the scanner that splits streams, the runtime's own trees, and the way to users' classes. It runs on the
 * caller's thread.
 */
@NullMarked
package dev.watchkeeper.transport.internal.json;

import org.jspecify.annotations.NullMarked;
