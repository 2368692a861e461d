/** HTTP, credentials, discovery, the byte scanner and timing. Not offered to users. */
@NullMarked
package dev.watchkeeper.transport.internal;

import org.jspecify.annotations.NullMarked;
