package dev.watchkeeper.informer.internal.spec;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.runtime.internal.Text;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.regex.Pattern;

/** The implementations of {@link Namespaces}. The empty name stands for all. */
public sealed interface NamespaceChoice extends Namespaces {
    Pattern NAME = Pattern.compile("[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?");

    static String checked(String name) {
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("'" + Text.line(name, 100) + "' is not a namespace's name");
        }
        return name;
    }

    static void requireNameOrAll(String name) {
        if (!name.isEmpty()) {
            checked(name);
        }
    }

    record Fixed(Set<String> names) implements NamespaceChoice {
        @Override
        public String toString() {
            return String.join(",", new TreeSet<>(names));
        }
    }

    record Labelled(Selector selector) implements NamespaceChoice {
        @Override
        public String toString() {
            return "namespaces labelled " + selector;
        }
    }

    /** Also what the other two are resolved to. */
    final class Mutable implements NamespaceChoice, Namespaces.Changing {
        private final Set<String> names = ConcurrentHashMap.newKeySet();
        private final Set<Runnable> listeners = new CopyOnWriteArraySet<>();
        private volatile boolean known;

        public Mutable(boolean known) {
            this.known = known;
        }

        public static Mutable copyOf(Fixed fixed) {
            var set = new Mutable(true);
            set.names.addAll(fixed.names());
            return set;
        }

        @Override
        public void add(String namespace) {
            names.add(checked(namespace));
            changed();
        }

        @Override
        public void remove(String namespace) {
            names.remove(namespace);
            changed();
        }

        public void markKnown() {
            known = true;
            changed();
        }

        /** False until the first list of labelled namespaces has arrived. */
        public boolean isKnown() {
            return known;
        }

        public Set<String> names() {
            return names;
        }

        public Set<Runnable> listeners() {
            return listeners;
        }

        private void changed() {
            listeners.forEach(Runnable::run);
        }

        @Override
        public String toString() {
            return "changing namespaces";
        }
    }
}
