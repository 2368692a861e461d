/** An operator that runs an image as a Deployment and a Service, counts its Pods, and keeps a DNS record for it. */
@NullMarked
package dev.watchkeeper.examples.zservice;

import org.jspecify.annotations.NullMarked;
