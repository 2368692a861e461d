package dev.watchkeeper.parts.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.client.internal.state.FieldChange;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.parts.internal.reference.References;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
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
    private static final Pattern TIME = Pattern.compile("\\d{4}-\\d\\d-\\d\\dT\\d\\d:");

    /** {@code member} is the cluster in which it was made. */
    <T extends HasMetadata> Set<Key> triggers(ControllerKernel<T> controller, String member) {
        Set<Key> keys = new HashSet<>();
        for (Site<T> site : controller.sites) {
            if (site.services.member().equals(member)) {
                site.caches.entries().forEach(entry -> addKeys(controller, entry, keys));
            }
        }
        if (controller.services.member().equals(member)) {
            if (!seenBy(controller.primaries, controller.spec.filter).isEmpty()) {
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
        if (source != null) {
            seenBy(entry.cache(), source.filter)
                    .forEach(state -> keys.addAll(source.mapping.keys(state, controller.primaries)));
        }
    }

    /** The states that a cache's watch selects; none if the filter drops the change. */
    private <S extends HasMetadata> List<Snapshot<S>> seenBy(
            InformerHandle<S> cache, @Nullable Predicate<Change<S>> filter) {
        Snapshot<S> old = ifSelected(cache, before);
        Snapshot<S> now = ifSelected(cache, after);
        if (old == null && now == null) {
            return List.of();
        }
        Change<S> change = now == null
                ? new Change.Deleted<>(
                        requireNonNull(old),
                        after == null ? Change.Cause.DELETED : Change.Cause.LEFT_SCOPE,
                        false,
                        false)
                : old == null
                        ? new Change.Added<>(now, false, false, false)
                        : new Change.Updated<>(old, now, false, false);
        return filter == null || filter.test(change)
                ? Stream.concat(Stream.ofNullable(old), Stream.ofNullable(now)).toList()
                : List.of();
    }

    private <S extends HasMetadata> @Nullable Snapshot<S> ifSelected(
            InformerHandle<S> cache, @Nullable ObjectNode state) {
        if (state == null
                || !cache.spec().isOf(target.kind())
                || cache.coverage(target.key().namespace()) == Coverage.NOT_WATCHED) {
            return null;
        }
        RawObject raw = RawObject.of(Json.bytes(state), false);
        Metadata metadata = MetadataReader.of(raw);
        return cache.spec().labels().matches(metadata.labels())
                        && cache.spec().fields().matches(() -> state)
                ? cache.codec().pack(raw, metadata, null)
                : null;
    }

    /** False if it only notes a time, such as that of the last check. */
    boolean isProgress() {
        return before == null
                || after == null
                || FieldChange.between(Trees.comparable(before), Trees.comparable(after), Integer.MAX_VALUE).stream()
                        .anyMatch(field -> !field.valueIn(after).isString()
                                || !TIME.matcher(field.valueIn(after).asString())
                                        .lookingAt());
    }
}
