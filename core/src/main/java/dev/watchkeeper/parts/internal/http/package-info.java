/**
 * The HTTP server behind probes, metrics, pages and webhooks. One loop accepts connections and watches the idle ones,
 * and a bounded number of pooled threads serve requests.
 */
@NullMarked
package dev.watchkeeper.parts.internal.http;

import org.jspecify.annotations.NullMarked;
