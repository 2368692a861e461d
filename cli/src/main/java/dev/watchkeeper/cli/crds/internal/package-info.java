/** Holds a change to a CRD against the objects that a cluster stores. It runs on the command's thread. */
@NullMarked
package dev.watchkeeper.cli.crds.internal;

import org.jspecify.annotations.NullMarked;
