/** How {@code history} reads times, prints records, and serves its timeline. */
@NullMarked
package dev.watchkeeper.cli.history.internal;

import org.jspecify.annotations.NullMarked;
