/** Chooses the runs, compares them, and explains what differs. All of it runs on the test's thread. */
@NullMarked
package dev.watchkeeper.testkit.internal.search;

import org.jspecify.annotations.NullMarked;
