/** Other clusters in which a manager works. A turn in a member belongs to the worker that holds the key at home. */
@NullMarked
package dev.watchkeeper.parts.internal.member;

import org.jspecify.annotations.NullMarked;
