/** Benchmarks and soaks. Whatever is measured runs in a process of its own. */
@NullMarked
package dev.watchkeeper.bench.internal;

import org.jspecify.annotations.NullMarked;
