/**
 * The recorder, written against the runtime's public API alone. Durable subscribers append to a {@code Journal}, in the
 * transaction of their checkpoint; one {@code Pump} thread for each sink reads it. Users run it through the command
 * line.
 */
@NullMarked
package dev.watchkeeper.recorder.internal;

import org.jspecify.annotations.NullMarked;
