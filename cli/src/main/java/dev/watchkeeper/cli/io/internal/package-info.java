/** What the commands and their parts share: typed text, standard output, and installing CRDs. Not offered to users. */
@NullMarked
package dev.watchkeeper.cli.io.internal;

import org.jspecify.annotations.NullMarked;
