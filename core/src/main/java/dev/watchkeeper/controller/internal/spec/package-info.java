/** What a user has declared of a controller. Nothing here changes once the controller is built. */
@NullMarked
package dev.watchkeeper.controller.internal.spec;

import org.jspecify.annotations.NullMarked;
