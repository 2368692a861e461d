/** An object as JSON, where it is, and how two of its states differ. Pure. */
@NullMarked
package dev.watchkeeper.client.internal.state;

import org.jspecify.annotations.NullMarked;
