/** Runs a project on a local control plane, and again after each edit. One thread does it all. */
@NullMarked
package dev.watchkeeper.cli.dev.internal;

import org.jspecify.annotations.NullMarked;
