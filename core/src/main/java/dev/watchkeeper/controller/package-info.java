/**
 * Controllers: what triggers a reconcile, what it may read and write, and how it ends. Reconcilers, cleanups and delete
 * callbacks run on a controller's workers, one at a time for each key. Mappers and filters run on a handler's thread.
 */
@NullMarked
package dev.watchkeeper.controller;

import org.jspecify.annotations.NullMarked;
