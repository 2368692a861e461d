/** The role and the manifests that follow from what an operator declares. */
@NullMarked
package dev.watchkeeper.parts.internal.rights;

import org.jspecify.annotations.NullMarked;
