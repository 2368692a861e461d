package dev.watchkeeper.informer;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.Collectors;

/** The namespaces that informers cover, each with a watch of its own. Not for users to implement. */
public interface Namespaces {
    /** All of them, with one watch. */
    static Namespaces all() {
        return new NamespaceChoice.Fixed(Set.of(""));
    }

    /** Just these, so that a Role in each is enough. */
    static Namespaces of(String... names) {
        if (names.length == 0) {
            throw new IllegalArgumentException("name at least one namespace, or use Namespaces.all()");
        }
        return new NamespaceChoice.Fixed(
                Arrays.stream(names).map(NamespaceChoice::checked).collect(Collectors.toUnmodifiableSet()));
    }

    /** Those whose labels match, now or later. Needs permission to list and watch namespaces. */
    static Namespaces labelled(String selector) {
        return new NamespaceChoice.Labelled(Selector.parse(selector));
    }

    /** A set that can be changed while informers run. */
    static Changing changing(String... initial) {
        var set = new NamespaceChoice.Mutable(true);
        Arrays.stream(initial).forEach(set::add);
        return set;
    }

    /** Thread-safe. */
    interface Changing extends Namespaces {
        /** Starts the namespace's watch, unless it has one. */
        void add(String namespace);

        /**
         * Frees the namespace's watch and objects. Handlers hear that they {@link Change.Cause#LEFT_SCOPE left the
         * scope}.
         */
        void remove(String namespace);
    }
}
