/** The one gate for whatever the runtime destroys, and the evidence that it asks for. */
@NullMarked
package dev.watchkeeper.client.internal.deletion;

import org.jspecify.annotations.NullMarked;
