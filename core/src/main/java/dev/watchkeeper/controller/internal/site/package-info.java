/** A cluster in which a controller works, and what one reconcile can do there. */
@NullMarked
package dev.watchkeeper.controller.internal.site;

import org.jspecify.annotations.NullMarked;
