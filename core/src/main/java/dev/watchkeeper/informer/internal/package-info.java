/**
 * A change goes one way: a {@code Reflector} reads it from a {@code ListWatcher}, a {@code NamespaceWatch} caches it,
 * and the {@code Dispatcher} posts it to each handler's {@code Mailbox}. A {@code SharedInformer} holds these for one
 * watch, and the {@code InformerRegistry} shares it among its users. Not offered to users.
 */
@NullMarked
package dev.watchkeeper.informer.internal;

import org.jspecify.annotations.NullMarked;
