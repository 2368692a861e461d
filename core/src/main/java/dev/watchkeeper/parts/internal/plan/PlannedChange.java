package dev.watchkeeper.parts.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.parts.internal.reference.References;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * What one planned write has changed. No watch brings it, so the planner asks whom it would have triggered. A state is
 * null where there is no object.
 *
 * @param writer the controller and the object that it reconciled
 */
record PlannedChange(
        Target<?> target,
        @Nullable ObjectNode before,
        @Nullable ObjectNode after,
        String writer) {
    /** {@code member} is the cluster in which it was made. */
    <T extends HasMetadata> Set<Key> triggers(ControllerKernel<T> controller, String member) {
        Set<Key> keys = new HashSet<>();
        for (Site<T> site : controller.sites) {
            if (site.services.member().equals(member)) {
                site.caches
                        .entries()
                        .filter(entry -> entry.cache().spec().isOf(target.kind()))
                        .forEach(entry -> addKeys(controller, entry, keys));
            }
        }
        if (controller.services.member().equals(member)) {
            if (controller.primaries.spec().isOf(target.kind())
                    && passes(controller.primaries, controller.spec.filter)) {
                keys.add(target.key());
            }
            for (Part<T> part : controller.parts) {
                if (part instanceof References<T> references) {
                    keys.addAll(references.plannedReferrers(target.id()));
                }
            }
        }
        keys.removeIf(key -> writer.equals(controller.spec.name + " " + key));
        return keys;
    }

    private <T extends HasMetadata, S extends HasMetadata> void addKeys(
            ControllerKernel<T> controller, CacheSet.Entry<T, S> entry, Set<Key> keys) {
        SourceSpec<T, S> source = entry.source();
        if (source != null && passes(entry.cache(), source.filter)) {
            Stream.concat(Stream.ofNullable(before), Stream.ofNullable(after))
                    .forEach(state ->
                            keys.addAll(source.mapping.keys(snapshot(entry.cache(), state), controller.primaries)));
        }
    }

    private <S extends HasMetadata> boolean passes(InformerHandle<S> cache, @Nullable Predicate<Change<S>> filter) {
        if (filter == null) {
            return true;
        }
        if (after == null) {
            return filter.test(
                    new Change.Deleted<>(snapshot(cache, requireNonNull(before)), Change.Cause.DELETED, false, false));
        }
        return filter.test(
                before == null
                        ? new Change.Added<>(snapshot(cache, after), false, false, false)
                        : new Change.Updated<>(snapshot(cache, before), snapshot(cache, after), false, false));
    }

    private static <S extends HasMetadata> Snapshot<S> snapshot(InformerHandle<S> cache, ObjectNode state) {
        RawObject raw = RawObject.of(Json.bytes(state), false);
        return cache.codec().pack(raw, MetadataReader.of(raw), null);
    }
}
