package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Optional;

/** A client that leaves every call to another. */
abstract class ForwardingClient implements Client {
    abstract Client client();

    @Override
    public <R extends HasMetadata> Optional<R> fetch(Kind<R> kind, Key key) {
        return client().fetch(kind, key);
    }

    @Override
    public <R extends HasMetadata> List<R> fetchAll(Kind<R> kind, String namespace, Selector selector) {
        return client().fetchAll(kind, namespace, selector);
    }

    @Override
    public <R extends HasMetadata> R apply(R desired) {
        return client().apply(desired);
    }

    @Override
    public <R extends HasMetadata> R applyStatus(R object, Object status) {
        return client().applyStatus(object, status);
    }

    @Override
    public <R extends HasMetadata> R create(R object) {
        return client().create(object);
    }

    @Override
    public <R extends HasMetadata> R update(R object) {
        return client().update(object);
    }

    @Override
    public <R extends HasMetadata> R updateStatus(R object) {
        return client().updateStatus(object);
    }

    @Override
    public <R extends HasMetadata> R patch(R object, Object mergePatch) {
        return client().patch(object, mergePatch);
    }

    @Override
    public boolean delete(HasMetadata object) {
        return client().delete(object);
    }

    @Override
    public Kind<GenericKubernetesResource> resolve(String resource) {
        return client().resolve(resource);
    }
}
