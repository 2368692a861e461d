/** Doctor's rules, and the reading of the metrics that they judge. Not offered to users. */
@NullMarked
package dev.watchkeeper.cli.doctor.internal;

import org.jspecify.annotations.NullMarked;
