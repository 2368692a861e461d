/** Makes model classes of CRDs with fabric8's generator. A build runs it, on one thread. */
@NullMarked
package dev.watchkeeper.generator;

import org.jspecify.annotations.NullMarked;
