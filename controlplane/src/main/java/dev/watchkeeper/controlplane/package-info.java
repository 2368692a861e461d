/** A real etcd and kube-apiserver on loopback, for tests and demos. Calls block the calling thread. */
@NullMarked
package dev.watchkeeper.controlplane;

import org.jspecify.annotations.NullMarked;
