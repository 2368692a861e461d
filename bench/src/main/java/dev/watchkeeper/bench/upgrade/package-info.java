/** The trial of day two, which {@code scripts/check-upgrade} runs. */
@NullMarked
package dev.watchkeeper.bench.upgrade;

import org.jspecify.annotations.NullMarked;
