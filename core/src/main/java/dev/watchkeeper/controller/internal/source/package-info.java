/**
 * A controller's caches in one cluster, and how their changes become keys. Filters and mappers run on pooled threads.
 */
@NullMarked
package dev.watchkeeper.controller.internal.source;

import org.jspecify.annotations.NullMarked;
