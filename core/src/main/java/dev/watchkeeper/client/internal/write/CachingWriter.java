package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.transport.ApiException;
import java.util.Set;
import java.util.function.Consumer;

/** Shows each write's result in the caches, before their watches do. */
public record CachingWriter(
        InformerRegistry informers, LiveReader reader, Set<Consumer<Target.Id>> listeners, Writer next)
        implements Writer {
    @Override
    public Written write(Write write) {
        Target<?> target = write.target();
        Written result;
        try {
            result = next.write(write);
        } finally {
            listeners.forEach(listener -> listener.accept(target.id()));
        }
        Metadata after = result.metadata();
        if (!write.yieldsObject()) {
            if (target.resource().listable() && informers.isWatched(target.kind())) {
                readBack(target);
            }
        } else if (!result.gone()) {
            informers.written(target.kind(), result.json(), result.observed().scanned(), after);
        } else if (write.verb() == Write.Verb.DELETE) {
            informers.deleted(target.kind(), target.key(), write.uid(), write.version());
        } else {
            informers.deleted(target.kind(), after.key(), after.uid(), after.resourceVersion());
        }
        return result;
    }

    /** A subresource's answer does not say what became of the object. */
    private void readBack(Target<?> target) {
        try {
            reader.read(target);
        } catch (ApiException e) {
            // The write has succeeded, and the watch will show it.
        }
    }
}
