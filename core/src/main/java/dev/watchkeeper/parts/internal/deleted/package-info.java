/** The deletes that are owed to {@code onDeleted}, which runs on the workers. */
@NullMarked
package dev.watchkeeper.parts.internal.deleted;

import org.jspecify.annotations.NullMarked;
