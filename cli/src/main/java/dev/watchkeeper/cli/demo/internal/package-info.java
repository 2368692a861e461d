/** The demo's scenes. Each plays one failure on a real cluster, shows the cure, and checks it. Not offered to users. */
@NullMarked
package dev.watchkeeper.cli.demo.internal;

import org.jspecify.annotations.NullMarked;
