/** What a user has said of a watch and of its delivery. All but a changing set of namespaces is immutable. */
@NullMarked
package dev.watchkeeper.informer.internal.spec;

import org.jspecify.annotations.NullMarked;
