/** Where the layers are put together, for a manager or for an informer that stands alone. Not offered to users. */
@NullMarked
package dev.watchkeeper.internal;

import org.jspecify.annotations.NullMarked;
