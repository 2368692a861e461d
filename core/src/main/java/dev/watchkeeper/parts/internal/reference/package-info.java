/**
 * Reconciles an object when something that it names changes. Each watch has a thread, and a periodic job reads what no
 * watch covers.
 */
@NullMarked
package dev.watchkeeper.parts.internal.reference;

import org.jspecify.annotations.NullMarked;
