/**
 * Where the parts are put on the kernel: what users declare, which parts that takes, and their order. Not offered to
 * users.
 */
@NullMarked
package dev.watchkeeper.internal;

import org.jspecify.annotations.NullMarked;
