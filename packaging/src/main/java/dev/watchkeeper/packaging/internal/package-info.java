/** Manifests as files, and the comparison of CRDs. Not offered to users. */
@NullMarked
package dev.watchkeeper.packaging.internal;

import org.jspecify.annotations.NullMarked;
