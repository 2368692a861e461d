/**
 * State for durable informers, in SQLite or PostgreSQL. Calls block the calling thread, and take turns on one
 * connection.
 */
@NullMarked
package dev.watchkeeper.store;

import org.jspecify.annotations.NullMarked;
