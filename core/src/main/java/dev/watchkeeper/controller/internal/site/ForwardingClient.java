package dev.watchkeeper.controller.internal.site;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.VersionInfo;
import java.util.List;
import java.util.Optional;

/** A client that leaves every call to another. */
public abstract class ForwardingClient implements Client {
    protected abstract Client client();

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
    public void applyAll(List<? extends HasMetadata> desired) {
        client().applyAll(desired);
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
    public boolean delete(HasMetadata object, DeleteOptions options) {
        return client().delete(object, options);
    }

    @Override
    public <R extends HasMetadata> R jsonPatch(R object, List<?> operations) {
        return client().jsonPatch(object, operations);
    }

    @Override
    public <R extends HasMetadata> R strategicPatch(R object, Object patch) {
        return client().strategicPatch(object, patch);
    }

    @Override
    public void scale(HasMetadata object, int replicas) {
        client().scale(object, replicas);
    }

    @Override
    public boolean evict(Pod pod) {
        return client().evict(pod);
    }

    @Override
    public <S> S fetchSubresource(HasMetadata object, String subresource, Class<S> type) {
        return client().fetchSubresource(object, subresource, type);
    }

    @Override
    public <S> S createSubresource(HasMetadata object, String subresource, Object body, Class<S> answerType) {
        return client().createSubresource(object, subresource, body, answerType);
    }

    @Override
    public <S> S patchSubresource(HasMetadata object, String subresource, Object mergePatch, Class<S> answerType) {
        return client().patchSubresource(object, subresource, mergePatch, answerType);
    }

    @Override
    public Client dryRun() {
        return client().dryRun();
    }

    @Override
    public VersionInfo serverVersion() {
        return client().serverVersion();
    }

    @Override
    public Kind<GenericKubernetesResource> resolve(String resource) {
        return client().resolve(resource);
    }
}
