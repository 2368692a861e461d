/**
 * Children that no owner reference can reach: how their owner was deleted, and what becomes of them. It runs on the
 * workers.
 */
@NullMarked
package dev.watchkeeper.parts.internal.elsewhere;

import org.jspecify.annotations.NullMarked;
