/**
 * Changes a cluster's CRDs and their stored objects, for the command line and for a chart's Jobs. Every call blocks.
 */
@NullMarked
package dev.watchkeeper.packaging.cluster.internal;

import org.jspecify.annotations.NullMarked;
