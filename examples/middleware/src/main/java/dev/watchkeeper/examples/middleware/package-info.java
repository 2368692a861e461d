/** Several controllers in one manager, over kinds that have no Java class and whose CRDs may be absent. */
@NullMarked
package dev.watchkeeper.examples.middleware;

import org.jspecify.annotations.NullMarked;
