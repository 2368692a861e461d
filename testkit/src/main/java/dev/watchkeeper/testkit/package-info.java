/** JUnit support for testing controllers against a real API server, and for injecting faults between the two. */
@NullMarked
package dev.watchkeeper.testkit;

import org.jspecify.annotations.NullMarked;
