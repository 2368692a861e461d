/**
 * Explores an operator that is a process. {@link dev.watchkeeper.cli.explore.internal.Sandbox} starts a second JVM
 * without a network, in which the control plane, the search and the operator run. Each connection of the operator has a
 * thread.
 */
@NullMarked
package dev.watchkeeper.cli.explore.internal;

import org.jspecify.annotations.NullMarked;
