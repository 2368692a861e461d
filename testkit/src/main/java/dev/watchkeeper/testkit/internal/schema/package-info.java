/** Makes values and edits from a CRD's schema. All of it is pure. */
@NullMarked
package dev.watchkeeper.testkit.internal.schema;

import org.jspecify.annotations.NullMarked;
