package dev.watchkeeper.informer.internal.spec;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Watch}. */
public record WatchSpec<T extends HasMetadata>(
        Kind<T> kind,
        @Nullable NamespaceChoice namespaces,
        Selector labels,
        FieldSelector fields,
        @Nullable UnaryOperator<T> transform,
        Set<Flag> flags)
        implements Watch<T> {
    public enum Flag {
        METADATA_ONLY,
        MANAGED_FIELDS,
        STREAMING,
        OPTIONAL,
        EVERYWHERE
    }

    public static <T extends HasMetadata> WatchSpec<T> of(Kind<T> kind) {
        return new WatchSpec<>(kind, null, Selector.everything(), new FieldSelector(""), null, Set.of());
    }

    @Override
    public WatchSpec<T> in(Namespaces chosen) {
        return new WatchSpec<>(kind, (NamespaceChoice) chosen, labels, fields, transform, flags);
    }

    @Override
    public WatchSpec<T> withLabels(Selector selector) {
        return new WatchSpec<>(kind, namespaces, selector, fields, transform, flags);
    }

    @Override
    public WatchSpec<T> withFields(String selector) {
        return new WatchSpec<>(kind, namespaces, labels, new FieldSelector(selector), transform, flags);
    }

    @Override
    public WatchSpec<T> transformed(UnaryOperator<T> function) {
        return new WatchSpec<>(kind, namespaces, labels, fields, function, flags);
    }

    @Override
    public WatchSpec<T> metadataOnly() {
        return with(Flag.METADATA_ONLY);
    }

    @Override
    public WatchSpec<T> withManagedFields() {
        return with(Flag.MANAGED_FIELDS);
    }

    @Override
    public WatchSpec<T> withStreamingLists() {
        return with(Flag.STREAMING);
    }

    @Override
    public WatchSpec<T> optional() {
        return with(Flag.OPTIONAL);
    }

    @Override
    public WatchSpec<T> everywhere() {
        return with(Flag.EVERYWHERE);
    }

    public boolean has(Flag flag) {
        return flags.contains(flag);
    }

    /** Whether it watches this kind, under whichever class. */
    public boolean isOf(Kind<?> other) {
        return kind.name().equals(other.name()) && kind.apiVersion().equals(other.apiVersion());
    }

    /** Whether an object can leave the informer without being deleted. */
    public boolean canBeLeft() {
        return !labels.equals(Selector.everything()) || fields.canBeLeft();
    }

    /** Whether it has every object of its namespaces, and every field. */
    public boolean isWhole() {
        return labels.equals(Selector.everything())
                && fields.text().isEmpty()
                && transform == null
                && !has(Flag.METADATA_ONLY);
    }

    /** Whether this watch is sure to cache every object and field that another of its kind does. */
    public boolean includes(WatchSpec<?> other) {
        return contents().equals(other.contents())
                || (isWhole()
                        && (has(Flag.EVERYWHERE) || !other.has(Flag.EVERYWHERE))
                        && (has(Flag.MANAGED_FIELDS) || !other.has(Flag.MANAGED_FIELDS))
                        && (Namespaces.all().equals(namespaces) || Objects.equals(namespaces, other.namespaces)));
    }

    /** The metadata of every object of the kind in the same namespaces. */
    public WatchSpec<T> unfilteredMetadata() {
        return new WatchSpec<>(
                kind,
                namespaces,
                Selector.everything(),
                new FieldSelector(fields.onName()),
                null,
                has(Flag.OPTIONAL) ? Set.of(Flag.METADATA_ONLY, Flag.OPTIONAL) : Set.of(Flag.METADATA_ONLY));
    }

    /** Equal for watches that cache the same thing. */
    public WatchSpec<T> contents() {
        return without(Flag.OPTIONAL).without(Flag.STREAMING);
    }

    public WatchSpec<T> without(Flag flag) {
        return withFlags(flags.stream().filter(each -> each != flag));
    }

    private WatchSpec<T> with(Flag flag) {
        return withFlags(Stream.concat(flags.stream(), Stream.of(flag)));
    }

    private WatchSpec<T> withFlags(Stream<Flag> chosen) {
        return new WatchSpec<>(
                kind, namespaces, labels, fields, transform, chosen.collect(Collectors.toUnmodifiableSet()));
    }

    @Override
    public String toString() {
        return kind
                + part(" in ", Objects.toString(namespaces, ""))
                + part(" labelled ", labels.toString())
                + part(" where ", fields.text())
                + (has(Flag.METADATA_ONLY) ? " (metadata)" : "")
                + (has(Flag.MANAGED_FIELDS) ? " (with managedFields)" : "")
                + (transform != null ? " (transformed)" : "");
    }

    private static String part(String lead, String text) {
        return text.isEmpty() ? "" : lead + text;
    }
}
