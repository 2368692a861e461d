/** Makes and reads certificates and keys, with the JDK alone. Not offered to users. */
@NullMarked
package dev.watchkeeper.pki.internal;

import org.jspecify.annotations.NullMarked;
