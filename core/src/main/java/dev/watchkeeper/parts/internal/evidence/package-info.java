/** The Leases in which witnesses and receipts are kept. */
@NullMarked
package dev.watchkeeper.parts.internal.evidence;

import org.jspecify.annotations.NullMarked;
