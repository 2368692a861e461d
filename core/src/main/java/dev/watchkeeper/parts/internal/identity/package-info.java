/** The UID that an object keeps through a backup. */
@NullMarked
package dev.watchkeeper.parts.internal.identity;

import org.jspecify.annotations.NullMarked;
