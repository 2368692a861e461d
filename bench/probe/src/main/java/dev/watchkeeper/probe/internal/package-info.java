/** The scenarios that every Java client is measured in. It depends on no client. */
@NullMarked
package dev.watchkeeper.probe.internal;

import org.jspecify.annotations.NullMarked;
