/** A controller's work in member clusters, which runs on the worker that holds the key at home. */
@NullMarked
package dev.watchkeeper.controller.internal.member;

import org.jspecify.annotations.NullMarked;
