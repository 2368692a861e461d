/** Users' tasks that run while the manager does, or while it leads. */
@NullMarked
package dev.watchkeeper.parts.internal.tasks;

import org.jspecify.annotations.NullMarked;
