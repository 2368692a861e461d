/** The status page, probes, metrics over HTTP, and the routes of {@code explain}, {@code retry} and {@code sweep}. */
@NullMarked
package dev.watchkeeper.parts.internal.page;

import org.jspecify.annotations.NullMarked;
