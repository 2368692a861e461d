/** Manifests as files, and the training of an image. Not offered to users. */
@NullMarked
package dev.watchkeeper.packaging.internal;

import org.jspecify.annotations.NullMarked;
