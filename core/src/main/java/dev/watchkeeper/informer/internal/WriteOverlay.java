package dev.watchkeeper.informer.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.informer.internal.reflector.NamespaceWatch;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * Shows our own writes in one informer before its watch does. A transform is someone's code, which the writer must not
 * wait for. So with one, a write is queued, and transformed by a pooled thread or by the next reader.
 */
final class WriteOverlay<T extends HasMetadata> {
    private final WatchSpec<T> spec;
    private final Codec<T> codec;
    private final Function<Key, @Nullable NamespaceWatch<T>> homes;
    private final Scheduler scheduler;
    private final Map<Key, Pending> queued = new ConcurrentHashMap<>();
    private final AtomicBoolean inBackground = new AtomicBoolean();

    /** Threads that are in the transform, which may itself read the cache. */
    private final Set<Thread> transforming = ConcurrentHashMap.newKeySet();

    private record Pending(RawObject object, Metadata metadata) {}

    WriteOverlay(
            WatchSpec<T> spec, Codec<T> codec, Function<Key, @Nullable NamespaceWatch<T>> homes, Scheduler scheduler) {
        this.spec = spec;
        this.codec = codec;
        this.homes = homes;
        this.scheduler = scheduler;
    }

    void written(byte[] json, RawObject scanned, Metadata metadata) {
        RawObject object = spec.has(WatchSpec.Flag.MANAGED_FIELDS) ? RawObject.of(json, true) : scanned;
        if (spec.transform() == null) {
            show(object, metadata);
            return;
        }
        queued.merge(
                metadata.key(),
                new Pending(object, metadata),
                (old, fresh) -> ResourceVersions.before(
                                metadata.resourceVersion(), old.metadata().resourceVersion())
                        ? old
                        : fresh);
        if (inBackground.compareAndSet(false, true)) {
            scheduler.execute(() -> {
                do {
                    flush();
                    inBackground.set(false);
                } while (!queued.isEmpty() && inBackground.compareAndSet(false, true));
            });
        }
    }

    void deleted(Key key, String uid, String existedAt) {
        NamespaceWatch<T> home = homes.apply(key);
        if (home != null) {
            home.store().deleted(key, uid, existedAt);
        }
    }

    /** Comes before each read. Showing a write twice is harmless, so nobody waits for another thread. */
    void flush() {
        if (!queued.isEmpty() && transforming.add(Thread.currentThread())) {
            try {
                for (Pending write : List.copyOf(queued.values())) {
                    if (write.equals(queued.get(write.metadata().key()))) {
                        show(write.object(), write.metadata());
                        queued.remove(write.metadata().key(), write);
                    }
                }
            } finally {
                transforming.remove(Thread.currentThread());
            }
        }
    }

    private void show(RawObject raw, Metadata metadata) {
        NamespaceWatch<T> home = homes.apply(metadata.key());
        if (home == null || ResourceVersions.reached(home.position(), metadata.resourceVersion())) {
            return;
        }
        boolean inScope =
                spec.labels().matches(metadata.labels()) && spec.fields().matches(raw::tree);
        RawObject kept = spec.has(WatchSpec.Flag.METADATA_ONLY)
                ? RawObject.of(Json.bytes(((ObjectNode) raw.tree()).retain("metadata")), true)
                : raw;
        home.store().written(codec.pack(kept, metadata, home.store().watched(metadata.key())), inScope);
    }
}
