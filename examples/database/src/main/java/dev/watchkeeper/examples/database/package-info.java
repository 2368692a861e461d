/** An operator for a replicated database, with migrations, backups and two API versions. */
@NullMarked
package dev.watchkeeper.examples.database;

import org.jspecify.annotations.NullMarked;
