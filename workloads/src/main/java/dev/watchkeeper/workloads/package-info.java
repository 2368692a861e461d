/**
 * What an operator of a database does to its StatefulSet. Each call runs within a reconcile, and is safe to repeat
 * after a crash at any write.
 */
@NullMarked
package dev.watchkeeper.workloads;

import org.jspecify.annotations.NullMarked;
