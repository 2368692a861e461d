/** The {@code watchkeeper} command. Its flags and output are offered to users; these classes are not. */
@NullMarked
package dev.watchkeeper.cli.internal;

import org.jspecify.annotations.NullMarked;
