package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.informer.internal.Handle;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** The implementations of {@link Mapper}, each in both directions. */
public sealed interface Mapping<P extends HasMetadata, S extends HasMetadata> extends Mapper<P, S> {
    Collection<Key> keys(Snapshot<S> object, Handle<P> primaries);

    List<Snapshot<S>> related(Snapshot<P> primary, Handle<S> watched);

    record ByOwner<P extends HasMetadata, S extends HasMetadata>() implements Mapping<P, S> {
        @Override
        public Collection<Key> keys(Snapshot<S> object, Handle<P> primaries) {
            Kind<P> kind = primaries.spec().kind();
            return object.owners().stream()
                    .filter(owner -> owner.kind().equals(kind.name())
                            && owner.apiVersion()
                                    .substring(0, Math.max(0, owner.apiVersion().indexOf('/')))
                                    .equals(kind.group()))
                    .map(owner -> primaries.keyOf(object.namespace(), owner.name()))
                    .toList();
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, Handle<S> watched) {
            return watched.ownedBy(primary.namespace(), primary.uid());
        }
    }

    record ByLabel<P extends HasMetadata, S extends HasMetadata>(String label) implements Mapping<P, S> {
        public ByLabel {
            var unused = Selector.of(label, "");
        }

        @Override
        public Collection<Key> keys(Snapshot<S> object, Handle<P> primaries) {
            String name = object.labels().get(label);
            return name == null ? List.of() : List.of(primaries.keyOf(object.namespace(), name));
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, Handle<S> watched) {
            Selector selector;
            try {
                selector = Selector.of(label, primary.name());
            } catch (IllegalArgumentException nameFitsNoLabel) {
                return List.of();
            }
            return watched.list(primary.namespace(), selector);
        }
    }

    /** A bare name is filed twice, as it may mean an object in the same namespace or a cluster-scoped one. */
    record ByReference<P extends HasMetadata, S extends HasMetadata>(Index<P> index) implements Mapping<P, S> {
        public static <P extends HasMetadata, S extends HasMetadata> ByReference<P, S> of(
                Function<P, Collection<String>> references) {
            return new ByReference<>(primary -> references.apply(primary.decode()).stream()
                    .filter(Objects::nonNull)
                    .flatMap(name -> name.contains("/")
                            ? Stream.of(name)
                            : Stream.of(primary.namespace() + "/" + name, "/" + name))
                    .distinct()
                    .toList());
        }

        @Override
        public Collection<Key> keys(Snapshot<S> object, Handle<P> primaries) {
            return primaries.peekAll(table -> table.filed(index, object.namespace() + "/" + object.name())).stream()
                    .map(Snapshot::key)
                    .toList();
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, Handle<S> watched) {
            return index.valuesOf(primary).stream()
                    .map(value -> value.split("/", 2))
                    .flatMap(parts -> watched.get(parts[0], parts[1]).stream())
                    .toList();
        }
    }

    /** Each change is held against the selectors of a namespace, so these are decoded once for each state. */
    final class BySelector<P extends HasMetadata, S extends HasMetadata> implements Mapping<P, S> {
        private final Function<P, Selector> function;
        private final Map<Snapshot<P>, Optional<Selector>> selectors = Collections.synchronizedMap(new WeakHashMap<>());

        public BySelector(Function<P, Selector> function) {
            this.function = function;
        }

        @Override
        public Collection<Key> keys(Snapshot<S> object, Handle<P> primaries) {
            String namespace = primaries.keyOf(object.namespace(), "").namespace();
            return primaries.peekAll(namespace).stream()
                    .filter(primary -> selectors
                            .computeIfAbsent(primary, this::selectorOf)
                            .filter(selector -> selector.matches(object.labels()))
                            .isPresent())
                    .map(Snapshot::key)
                    .toList();
        }

        /** A bad selector must not stop the others. It fails its own object's reconcile, in {@link #related}. */
        private Optional<Selector> selectorOf(Snapshot<P> primary) {
            try {
                return Optional.of(function.apply(primary.decode()));
            } catch (RuntimeException e) {
                return Optional.empty();
            }
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, Handle<S> watched) {
            Selector selector = selectors
                    .computeIfAbsent(primary, this::selectorOf)
                    .orElseGet(() -> function.apply(primary.decode()));
            return watched.list(watched.keyOf(primary.namespace(), "").namespace(), selector);
        }
    }

    record ToAll<P extends HasMetadata, S extends HasMetadata>() implements Mapping<P, S> {
        @Override
        public Collection<Key> keys(Snapshot<S> object, Handle<P> primaries) {
            return primaries.peekAll("").stream().map(Snapshot::key).toList();
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, Handle<S> watched) {
            return watched.list();
        }
    }

    record ByFunction<P extends HasMetadata, S extends HasMetadata>(
            Function<Snapshot<S>, Collection<Key>> function, Index<S> index) implements Mapping<P, S> {
        public static <P extends HasMetadata, S extends HasMetadata> ByFunction<P, S> of(
                Function<Snapshot<S>, Collection<Key>> function) {
            return new ByFunction<>(
                    function,
                    object -> function.apply(object).stream().map(Key::toString).toList());
        }

        @Override
        public Collection<Key> keys(Snapshot<S> object, Handle<P> primaries) {
            return function.apply(object);
        }

        /** The index is paid for only by controllers that ask. */
        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, Handle<S> watched) {
            watched.addIndex(index);
            return watched.list(index, primary.key().toString());
        }
    }
}
