/** What the runtime says of itself. Findings are worked out on the thread that asks for them. */
@NullMarked
package dev.watchkeeper.diagnostics;

import org.jspecify.annotations.NullMarked;
