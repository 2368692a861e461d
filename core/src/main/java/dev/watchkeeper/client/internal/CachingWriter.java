package dev.watchkeeper.client.internal;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.informer.internal.InformerRegistry;

/** Shows each write's result in the caches, before their watches do. */
record CachingWriter(InformerRegistry informers, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        Written result = next.write(write);
        Target<?> target = write.target();
        Metadata after = result.metadata();
        if (!result.gone()) {
            if (target.resource().listable()) {
                informers.written(target.kind(), result.json().get(), after);
            }
        } else if (write.verb() == Write.Verb.DELETE) {
            informers.deleted(target.kind(), target.key(), write.uid(), write.version());
        } else {
            informers.deleted(target.kind(), after.key(), after.uid(), after.resourceVersion());
        }
        return result;
    }
}
