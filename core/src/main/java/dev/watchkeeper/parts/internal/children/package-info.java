/**
 * What a reconcile does to its children beyond applying them: it ensures, replaces, prunes and deletes them in order. A
 * periodic job reports those that have lost their owner.
 */
@NullMarked
package dev.watchkeeper.parts.internal.children;

import org.jspecify.annotations.NullMarked;
