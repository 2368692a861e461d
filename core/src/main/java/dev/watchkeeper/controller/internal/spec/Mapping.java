package dev.watchkeeper.controller.internal.spec;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.SelectorPaths;
import dev.watchkeeper.cache.internal.UserIndex;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The implementations of {@link Mapper}, each in both directions. */
public sealed interface Mapping<P extends HasMetadata, S extends HasMetadata> extends Mapper<P, S> {
    Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries);

    List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched);

    /** The index of the controller's own objects that {@link #keys} needs, if any. */
    default @Nullable Index<P> primaryIndex() {
        return null;
    }

    /** Whether a change to this object reconciles that one. */
    default boolean concerns(Snapshot<S> object, Snapshot<P> primary, InformerHandle<P> primaries) {
        return keys(object, primaries).contains(primary.key());
    }

    /** With {@code owned}, the controller makes such objects itself. */
    record ByOwner<P extends HasMetadata, S extends HasMetadata>(boolean owned) implements Mapping<P, S> {
        @Override
        public Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries) {
            return Ownership.namesOfOwners(primaries.spec().kind(), object)
                    .map(name -> primaries.keyOf(object.namespace(), name))
                    .toList();
        }

        @Override
        public boolean concerns(Snapshot<S> object, Snapshot<P> primary, InformerHandle<P> primaries) {
            for (Owner owner : object.owners()) {
                if (owner.uid().equals(primary.uid())) {
                    return true;
                }
            }
            return false;
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched) {
            return watched.ownedBy(primary.namespace(), primary.uid());
        }
    }

    /** Children elsewhere. They are found by their owner's name, which outlasts a restore. */
    final class ByMark<P extends HasMetadata, S extends HasMetadata> implements Mapping<P, S> {
        private final Kind<P> kind;
        private final Index<S> byOwner;

        public ByMark(Kind<P> kind) {
            this.kind = kind;
            byOwner = child -> Ownership.markedOwner(kind, child).map(Key::toString).stream()
                    .toList();
        }

        @Override
        public Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries) {
            return Ownership.markedOwner(kind, object).stream().toList();
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched) {
            watched.index(byOwner);
            return watched.list(byOwner, primary.key().toString());
        }
    }

    record ByLabel<P extends HasMetadata, S extends HasMetadata>(String label) implements Mapping<P, S> {
        public ByLabel {
            var unused = Selector.of(label, "");
        }

        @Override
        public Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries) {
            String name = object.labels().get(label);
            return name == null ? List.of() : List.of(primaries.keyOf(object.namespace(), name));
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched) {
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
    record ByReference<P extends HasMetadata, S extends HasMetadata>(Index<P> primaryIndex) implements Mapping<P, S> {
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
        public Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries) {
            return primaries.index(primaryIndex).list(object.namespace() + "/" + object.name()).stream()
                    .map(Snapshot::key)
                    .toList();
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched) {
            return primaryIndex.valuesOf(primary).stream()
                    .map(value -> value.split("/", 2))
                    .flatMap(parts -> watched.get(parts[0], parts[1]).stream())
                    .toList();
        }
    }

    /**
     * Selectors are decoded once for each state, and indexed, so that a change costs the same however many there are.
     */
    final class BySelector<P extends HasMetadata, S extends HasMetadata> implements Mapping<P, S> {
        private final Function<P, Selector> function;
        private final Map<Snapshot<P>, Selector> selectors = Collections.synchronizedMap(new WeakHashMap<>());
        private final Index<P> index = primary -> SelectorPaths.of(primary.namespace(), selectorOf(primary));

        public BySelector(Function<P, Selector> function) {
            this.function = function;
        }

        @Override
        public Index<P> primaryIndex() {
            return index;
        }

        @Override
        public Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries) {
            UserIndex<P> filed = primaries.index(index);
            filed.refresh();
            List<Key> keys = new ArrayList<>();
            for (String path : SelectorPaths.matching(
                    primaries.keyOf(object.namespace(), "").namespace(), object.labels(), filed::has)) {
                for (Snapshot<P> primary : filed.list(path)) {
                    if (selectorOf(primary).matches(object.labels())) {
                        keys.add(primary.key());
                    }
                }
            }
            return keys;
        }

        /** A bad selector is left out of the index, and fails its own object's reconcile, in {@link #related}. */
        private Selector selectorOf(Snapshot<P> primary) {
            Selector selector = selectors.get(primary);
            if (selector == null) {
                selector = requireNonNull(function.apply(primary.decode()), "the selector is null");
                selectors.put(primary, selector);
            }
            return selector;
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched) {
            return watched.list(watched.keyOf(primary.namespace(), "").namespace(), selectorOf(primary));
        }
    }

    record ToAll<P extends HasMetadata, S extends HasMetadata>() implements Mapping<P, S> {
        @Override
        public Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries) {
            return primaries.peekAll().stream().map(Snapshot::key).toList();
        }

        @Override
        public boolean concerns(Snapshot<S> object, Snapshot<P> primary, InformerHandle<P> primaries) {
            return true;
        }

        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched) {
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
        public Collection<Key> keys(Snapshot<S> object, InformerHandle<P> primaries) {
            return function.apply(object);
        }

        /** The index is paid for only by controllers that ask. */
        @Override
        public List<Snapshot<S>> related(Snapshot<P> primary, InformerHandle<S> watched) {
            watched.index(index);
            return watched.list(index, primary.key().toString());
        }
    }
}
