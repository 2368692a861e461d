/** An operator of an outside system: roles and databases on PostgreSQL. */
@NullMarked
package dev.watchkeeper.examples.postgres;

import org.jspecify.annotations.NullMarked;
