package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.transport.ApiException;

/** Shows each write's result in the caches, before their watches do. */
public record CachingWriter(InformerRegistry informers, LiveReader reader, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        Written result = next.write(write);
        Target<?> target = write.target();
        Metadata after = result.metadata();
        if (!write.yieldsObject()) {
            if (target.resource().listable() && informers.isWatched(target.kind())) {
                readBack(target);
            }
        } else if (!result.gone()) {
            informers.written(target.kind(), result.json().get(), after);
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
