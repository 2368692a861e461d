/** The kernel's layers put together, for a manager or for an informer that stands alone. Not offered to users. */
@NullMarked
package dev.watchkeeper.manager.internal;

import org.jspecify.annotations.NullMarked;
