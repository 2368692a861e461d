/** Writes a new operator's project from the Widget example, and adds to one. */
@NullMarked
package dev.watchkeeper.cli.scaffold.internal;

import org.jspecify.annotations.NullMarked;
