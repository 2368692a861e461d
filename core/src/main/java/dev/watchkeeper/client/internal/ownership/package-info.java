/** Whose an object is, and whether its owner still lives. */
@NullMarked
package dev.watchkeeper.client.internal.ownership;

import org.jspecify.annotations.NullMarked;
