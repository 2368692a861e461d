/** The {@link dev.watchkeeper.Manager}, which wires the layers below together and owns their lifecycle. */
@NullMarked
package dev.watchkeeper;

import org.jspecify.annotations.NullMarked;
