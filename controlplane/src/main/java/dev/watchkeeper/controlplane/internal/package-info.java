/** Finding programs and tying their lives to the JVM's. Not offered to users. */
@NullMarked
package dev.watchkeeper.controlplane.internal;

import org.jspecify.annotations.NullMarked;
