/** The benchmark's scenarios on Java Operator SDK and fabric8's informer. */
@NullMarked
package dev.watchkeeper.peers.josdk;

import org.jspecify.annotations.NullMarked;
