/** One operator, on Java Operator SDK and on Watchkeeper, which can replace it in place. */
@NullMarked
package dev.watchkeeper.examples.switching;

import org.jspecify.annotations.NullMarked;
