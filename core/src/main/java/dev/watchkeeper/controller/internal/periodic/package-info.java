/** Whatever a controller does periodically. Each run has a thread of its own. */
@NullMarked
package dev.watchkeeper.controller.internal.periodic;

import org.jspecify.annotations.NullMarked;
