/** Throw-away certificate authorities, for the local control plane and self-issued webhooks. Not offered to users. */
@NullMarked
package dev.watchkeeper.pki.internal;

import org.jspecify.annotations.NullMarked;
