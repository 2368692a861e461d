/** An operator at a hub that works in its member clusters. */
@NullMarked
package dev.watchkeeper.examples.mirror;

import org.jspecify.annotations.NullMarked;
