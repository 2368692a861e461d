/** Kubeconfigs, credential plugins and keys. A request's own thread renews its credentials. */
@NullMarked
package dev.watchkeeper.transport.internal.auth;

import org.jspecify.annotations.NullMarked;
