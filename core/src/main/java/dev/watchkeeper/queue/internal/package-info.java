/** The work queue. It knows nothing of Kubernetes and has no threads: workers call it. Not offered to users. */
@NullMarked
package dev.watchkeeper.queue.internal;

import org.jspecify.annotations.NullMarked;
