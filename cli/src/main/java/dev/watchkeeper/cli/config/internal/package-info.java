/** The recorder's configuration, from its file and its flags. Not offered to users. */
@NullMarked
package dev.watchkeeper.cli.config.internal;

import org.jspecify.annotations.NullMarked;
