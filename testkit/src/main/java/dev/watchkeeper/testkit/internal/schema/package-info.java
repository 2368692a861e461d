/** Makes up what a test needs: values and edits from a CRD's schema, and workloads' statuses. All of it is pure. */
@NullMarked
package dev.watchkeeper.testkit.internal.schema;

import org.jspecify.annotations.NullMarked;
