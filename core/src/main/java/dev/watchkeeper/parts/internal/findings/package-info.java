/**
 * Says what makes an operator slow or wrong, from a sample that is taken each second. Findings are worked out on the
 * thread that asks.
 */
@NullMarked
package dev.watchkeeper.parts.internal.findings;

import org.jspecify.annotations.NullMarked;
