/** An operator in Quarkus. */
@NullMarked
package dev.watchkeeper.examples.quarkus;

import org.jspecify.annotations.NullMarked;
