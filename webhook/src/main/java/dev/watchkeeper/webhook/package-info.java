/**
 * Admission and conversion webhooks. They serve on every replica, leader or not; each request has a thread of its own.
 */
@NullMarked
package dev.watchkeeper.webhook;

import org.jspecify.annotations.NullMarked;
